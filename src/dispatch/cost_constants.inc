// One step of one block.
double matrix_slowdown = 0.923;  // against the data sheet's rate
double operand_read_per_line = 0.74;  // from shared memory into the matrix unit
double paired_fetch_per_line = 1.26;
double fetch_per_line = 0.92;
double straddling_weight = 0.45;
double miss_weight = 0.2;
double latency = 1.12;
double multicast_latency = 0.445;
double spare_stage = 0.527;  // the share of a step for which its stage is free to be refilled
// The whole device.
double interference = 0.306;  // the share of the shorter of memory's time and the chip's that is not hidden
double cache_per_line = 0.00993;
double shared_line_weight = 0.85;  // a line that the neighbouring block fetches too
double shallow_read_slowdown = 0.109;  // where a step reads one line of each row
double write_weight = 0.146;
// One tile.
double tile = 0.279;
double tile_per_sum = 0.0429;
double store_per_sum = 0.0279;
// One launch.
double launch = 0.873;
double crowded_launch = 0.417;  // where some of the next kernel's blocks find no room to start early
double cluster_launch = 0.0641;
double fill_per_line = 0.807;
// Split-K.
double exchange = 0.513;
double exchange_per_piece = 0.229;
double exchange_per_sum = 0.126;
double reduce = 1.54;
double partial_per_sum = 0.11;
double partial_weight = 0.816;  // a byte through the workspace, against one from memory
