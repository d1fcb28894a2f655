# The project of `tilecast.build`. All the libraries of one toolchain take turns in one build folder, and so
# share the objects of the host code.
cmake_minimum_required(VERSION 3.22...3.31)
project(tilecast_builder LANGUAGES CXX)

include(../tilecast.cmake)
tilecast_add_library(${NAME} SHARED GENERATED "${CMAKE_BINARY_DIR}/generated/${NAME}")
