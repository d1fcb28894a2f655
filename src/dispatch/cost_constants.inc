// One step of one block.
double matrix_slowdown = 1.05;  // against the data sheet's rate
double operand_read_per_line = 0.75;  // from shared memory into the matrix unit
double step = 0.01;
double fetch_per_line = 0.87;
double paired_fetch_per_line = 1.25;  // where both units of a pair are busy
double shared_line_weight = 0.75;  // a line that both fetch
double straddling_weight = 0.4;  // more, for a line that straddles two of the cache's
double multicast_per_panel = 0.02;
double latency = 0.9;
double multicast_latency = 0.4;  // more
double miss_latency = 0.4;  // more, where every line comes from memory
// The whole device.
double cache_per_line = 0.011;
double memory_slowdown = 1;
double shallow_read_slowdown = 0.05;  // more, where a step reads one line of each row
double spread_read_slowdown = 0.15;  // more, where many units read a line
double write_weight = 0.3;
double interference = 0.1;  // between memory's time and the chip's
double close_interference = 0.15;  // more, where the two are close
// One tile.
double tile = 0.15;
double tile_per_sum = 0.025;
double store_per_sum = 0.034;
// One launch.
double launch = 0.85;
double crowded_launch = 0.35;  // where the next kernel finds no room to start early
double cluster_launch = 0.1;
double fill_per_line = 0.9;
// Split-K.
double exchange = 0.5;
double exchange_per_piece = 0.24;
double exchange_per_sum = 0.14;
double reduce = 1.5;
double partial_per_sum = 0.12;
double partial_weight = 0.7;  // a byte through the workspace, against one from memory
