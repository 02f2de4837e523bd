# A stranger's project. It fetches reel from REEL_URL if that is set, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(stranger CXX)

if(REEL_URL)
  include(FetchContent)
  FetchContent_Declare(reel GIT_REPOSITORY ${REEL_URL} GIT_TAG main)
  FetchContent_MakeAvailable(reel)
else()
  find_package(reel ${REEL_VERSION} REQUIRED COMPONENTS header_only)
  enable_language(C)
  add_executable(in_c while_function.c)
  target_link_libraries(in_c PRIVATE reel::c)
endif()

add_executable(compiled main.cpp)
target_link_libraries(compiled PRIVATE reel::reel)
set_target_properties(compiled PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(header_only main.cpp)
target_link_libraries(header_only PRIVATE reel::header_only)
