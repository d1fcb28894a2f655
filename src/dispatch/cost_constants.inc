// One step of one block.
double matrix_slowdown = 0.926;  // against the data sheet's rate
double operand_read_per_line = 0.746;  // from shared memory into the matrix unit
double fetch_per_line = 0.863;
double paired_fetch_per_line = 1.12;  // where both units of a pair are busy
double shared_line_weight = 0.921;  // a line that both fetch
double straddling_weight = 0.507;  // more, for a line that straddles two of the cache's
double multicast_per_panel = 0.0213;
double latency = 1.16;
double multicast_latency = 0.496;  // more
// The whole device.
double cache_per_line = 0.00987;
double memory_slowdown = 0.825;
double shallow_read_slowdown = 0.215;  // more, where a step reads one line of each row
double spread_read_slowdown = 0.708;  // more, where many units read a line
double write_weight = 0.0505;
double interference = 0.3;  // more, where memory's time and the chip's are equal
// One tile.
double tile = 0.184;
double tile_per_sum = 0.0524;
double store_per_sum = 0.0255;
// One launch.
double launch = 0.767;
double crowded_launch = 0.407;  // where the next kernel finds no room to start early
double cluster_launch = 0.081;
double fill_per_line = 1.55;
// Split-K.
double exchange = 0.772;
double exchange_per_piece = 0.181;
double exchange_per_sum = 0.117;
double reduce = 1.73;
double partial_per_sum = 0.099;
double partial_weight = 0.799;  // a byte through the workspace, against one from memory
