// One step of one block.
double matrix_slowdown = 0.887;  // against the data sheet's rate
double operand_read_per_line = 0.725;  // from shared memory into the matrix unit
double fetch_per_line = 1.09;
double paired_fetch_per_line = 1.13;  // where both units of a pair are busy
double shared_line_weight = 0.7;  // a line that both fetch
double straddling_weight = 0.553;  // more, for a line that straddles two of the cache's
double multicast_per_panel = 0.0136;
double latency = 1.13;
double multicast_latency = 0.394;  // more
// The whole device.
double cache_per_line = 0.009;
double cache_interference = 0.15;  // the share of the cache's time that nothing hides
double memory_slowdown = 0.857;
double shallow_read_slowdown = 0.222;  // more, where a step reads one line of each row
double spread_read_slowdown = 0.474;  // more, where many units read a line
double write_weight = 0.428;
double interference = 0.337;  // more, where memory's time and the chip's are equal
// One tile.
double tile = 0.362;
double tile_per_sum = 0.0274;
double store_per_sum = 0.0419;
// One launch.
double launch = 0.521;
double crowded_launch = 0.218;  // where the next kernel finds no room to start early
double cluster_launch = 0.1;
double fill_per_line = 1.52;
// Split-K.
double exchange = 0.25;
double exchange_per_piece = 0.208;
double exchange_per_sum = 0.124;
double reduce = 1.41;
double partial_per_sum = 0.103;
double partial_weight = 0.922;  // a byte through the workspace, against one from memory
