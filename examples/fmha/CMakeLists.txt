add_executable(tile_example_fmha_fwd calls.cpp flags.cpp main.cpp reference.cpp report.cpp tensors.cpp)
target_link_libraries(tile_example_fmha_fwd PRIVATE tilecast_example_driver)
# Optimising these would double their compile time, and they run once.
set_source_files_properties(calls.cpp flags.cpp main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
