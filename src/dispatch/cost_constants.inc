// One step of one block.
double matrix_slowdown = 1.07;  // against the data sheet's rate
double operand_read_per_line = 0.898;  // from shared memory into the matrix unit
double stage_write_per_line = 2.64e-15;
double step = 2.81e-16;
double lone_warpgroup_step = 0.0458;  // with no second one to fill its gaps
double fetch_per_line = 0.675;
double missing_line_weight = 5.34;  // a line outside the matrix, against one inside
double straddling_weight = 1.42;  // a line that straddles two of the cache's
double latency = 1.55;
double multicast_latency = 0.609;
// The whole device.
double cache_per_line = 0.0135;
double shared_line_weight = 0.728;  // a line that the neighbouring block fetches too
double memory_slowdown = 0.677;
double shallow_read_slowdown = 0.529;  // where a step reads one line of each row
double write_weight = 4.99e-14;
double sharing_weight = 0.086;  // a line that another block has brought into the cache
// One tile.
double tile = 0.286;
double tile_per_sum = 0.00849;
double store_per_sum = 0.0341;
double unaligned_store_weight = 3;
// One launch.
double launch = 0.34;
double crowded_launch = 0.733;  // where the next kernel finds no room to start early
double cluster_launch = 0.0318;
double fill_per_line = 2.28;
double last_store_per_sum = 0.045;
// Split-K.
double exchange = 0.46;
double exchange_per_piece = 0.276;
double exchange_per_sum = 0.153;
double doubling_weight = 1.32e-14;  // of a second block on a unit, which clusters get before all units have one
double reduce = 1.53;
double partial_per_sum = 0.0905;
double partial_weight = 0.987;  // a byte through the workspace, against one from memory
