"""`tilecast.build`: runs the generator and CMake, and keeps what they make in a cache."""
