{
  "includes": ["sources.gypi"],
  "target_defaults": {
    "include_dirs": ["abi"],
    "cflags": ["-Wall", "-Wextra"],
    "xcode_settings": {"MACOSX_DEPLOYMENT_TARGET": "11.0", "WARNING_CFLAGS": ["-Wall", "-Wextra"]},
  },
  "targets": [
    {
      "target_name": "policywitness",
      "sources": ["<@(addon_sources)"],
      "include_dirs": ["<!(node -p \"require('node-addon-api').include_dir\")"],
      "defines": ["NAPI_VERSION=8", "NAPI_CPP_EXCEPTIONS", "NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS"],
      "cflags": ["-fvisibility=hidden"],
      "cflags_cc!": ["-fno-exceptions"],
      "xcode_settings": {"GCC_ENABLE_CPP_EXCEPTIONS": "YES", "GCC_SYMBOLS_PRIVATE_EXTERN": "YES"},
    },
    {
      "target_name": "policywitness-worker",
      "type": "executable",
      "sources": ["<@(worker_sources)"],
      "conditions": [
        ["OS=='linux'", {
          "sources": ["<@(worker_linux_sources)"],
          "defines": ["_GNU_SOURCE"],
          # A static worker forks faster, and runs under a launcher that hides the system's libraries.
          # Some distributions package the static C library apart from the compiler.
          "ldflags!": ["-rdynamic"],
          "ldflags": ["<!@(echo 'int main(){}' | ${CXX:-c++} -static -x c++ -o /dev/null - 2>/dev/null && echo -static || true)"],
        }],
        ["OS=='mac'", {
          "sources": ["<@(worker_darwin_sources)"],
          "defines": ["PW_WITH_SEATBELT"],
        }],
      ],
    },
    {
      # Linked dynamically, unlike the worker, so that it can load the system's libseccomp.
      "target_name": "policywitness-seccomp",
      "type": "none",
      "conditions": [
        ["OS=='linux'", {
          "type": "executable",
          "sources": ["worker/seccomp/compiler.c"],
          "defines": ["_GNU_SOURCE"],
          "libraries": ["-ldl"],
          "ldflags": ["-Wl,--as-needed"],
        }],
      ],
    },
  ],
}
