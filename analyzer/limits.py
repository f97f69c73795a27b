"""Sizes past which input is refused at once. Each is well above real use."""

MAX_TEXT_BYTES = 16 << 20  # suites, baselines, value files, Intel HEX, compile_commands.json
MAX_BINARY_BYTES = 64 << 20  # ELF files, objects, archives
MAX_REPORT_BYTES = 1 << 30
MAX_BUFFER_BYTES = 65_535  # the data address space
MAX_CELLS = 200_000
MAX_CYCLES = 100_000_000_000
MAX_RUNS = 100_000_000
