{
  "variables": {
    "addon_sources": [
      "addon/addon.cc",
      "addon/lane.cc",
      "addon/libseccomp.cc",
      "addon/pool.cc",
      "addon/server_process.cc"
    ],
    "worker_sources": [
      "worker/apply/apply.c",
      "worker/attempt/attempt.c",
      "worker/attempt/file.c",
      "worker/attempt/network.c",
      "worker/attempt/process.c",
      "worker/attempt/stand_in.c",
      "worker/channel.c",
      "worker/main.c",
      "worker/object.c",
      "worker/platform.c",
      "worker/region.c",
      "worker/server/child.c",
      "worker/server/control.c",
      "worker/server/guard.c",
      "worker/server/keeper.c",
      "worker/server/ledger.c",
      "worker/server/locate.c",
      "worker/server/origin.c",
      "worker/server/run.c",
      "worker/server/server.c",
      "worker/server/settle.c",
      "worker/server/stream.c",
      "worker/worker.c"
    ],
    "worker_linux_sources": [
      "worker/apply/bpf.c",
      "worker/apply/landlock.c",
      "worker/linux/descendants.c",
      "worker/linux/files.c",
      "worker/linux/process.c",
      "worker/linux/spawn.c",
      "worker/linux/system.c",
      "worker/route/calls.c",
      "worker/route/entry.c",
      "worker/route/ring.c"
    ],
    "worker_darwin_sources": [
      "worker/apply/seatbelt.c",
      "worker/darwin/descendants.c",
      "worker/darwin/files.c",
      "worker/darwin/process.c",
      "worker/darwin/spawn.c",
      "worker/darwin/system.c",
      "worker/validator/json.c",
      "worker/validator/validator.c"
    ]
  }
}
