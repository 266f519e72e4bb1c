cmake_minimum_required(VERSION 3.16)
project(multiply LANGUAGES CXX)

find_package(OpenCL REQUIRED)
find_package(tunefarm 0.1 REQUIRED)

add_executable(multiply multiply.cpp)
target_link_libraries(multiply PRIVATE tunefarm::runtime OpenCL::OpenCL)
