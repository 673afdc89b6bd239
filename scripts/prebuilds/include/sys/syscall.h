// macOS has this header, and zig's copy of its SDK does not. Only Linux code uses what it declares.
