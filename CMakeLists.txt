# For FetchContent and add_subdirectory: gives reel::reel and reel::header_only. Meson builds, tests and installs reel itself.
cmake_minimum_required(VERSION 3.25)

file(READ meson.build meson_build)
string(REGEX MATCH "\n  version: '([0-9.]+)'" _ "${meson_build}")
project(reel VERSION ${CMAKE_MATCH_1} LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  message(FATAL_ERROR "This file is for FetchContent. To install reel, with its CMake package, use Meson: see docs/building.md")
endif()

option(REEL_NATIVE "Compile reel, and what links it, for this processor (-march=native)" ON)
set(REEL_PACKAGE_CACHE "" CACHE PATH "A folder with the archives that subprojects/*.wrap name, to use before downloading")

# The oldest version of a dependency that meson.build accepts.
function(reel_oldest name result)
  string(REGEX MATCH "'${name}': '([0-9.]+)'" _ "${meson_build}")
  set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

# Downloads the release that the dependency's wrap pins. Further arguments are for FetchContent_Declare.
include(FetchContent)
function(reel_fetch name)
  file(READ subprojects/${name}.wrap wrap)
  foreach(key url filename hash)
    string(REGEX MATCH "source_${key} = ([^\n]+)" _ "${wrap}")
    set(${key} ${CMAKE_MATCH_1})
  endforeach()
  if(REEL_PACKAGE_CACHE AND EXISTS "${REEL_PACKAGE_CACHE}/${filename}")
    set(url "${REEL_PACKAGE_CACHE}/${filename}")
  endif()
  reel_oldest(${name} version)
  message(STATUS "reel: no ${name} ${version} is installed, so it takes ${url}")
  FetchContent_Declare(${name} URL "${url}" URL_HASH SHA256=${hash} SYSTEM ${ARGN})
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

add_library(reel_header_only INTERFACE)
add_library(reel::header_only ALIAS reel_header_only)
target_include_directories(reel_header_only SYSTEM INTERFACE include)
target_compile_features(reel_header_only INTERFACE cxx_std_20)
if(REEL_NATIVE AND NOT CMAKE_CROSSCOMPILING)
  target_compile_options(reel_header_only INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-march=native -mtune=native>)
endif()

function(reel_use_headers name target)
  reel_oldest(${name} version)
  if(NOT TARGET ${target})
    find_package(${name} ${version} QUIET)
  endif()
  if(TARGET ${target})
    target_link_libraries(reel_header_only INTERFACE ${target})
  else()
    reel_fetch(${name} SOURCE_SUBDIR include) # which has no CMakeLists.txt to run
    target_include_directories(reel_header_only SYSTEM INTERFACE "${${name}_SOURCE_DIR}/include")
  endif()
endfunction()
reel_use_headers(xsimd xsimd)
reel_use_headers(nlohmann_json nlohmann_json::nlohmann_json)

if(NOT TARGET TBB::tbb)
  reel_oldest(tbb version)
  find_package(TBB ${version} QUIET COMPONENTS tbb)
endif()
if(NOT TARGET TBB::tbb)
  foreach(setting TBB_TEST TBB_STRICT TBBMALLOC_BUILD TBB_ENABLE_IPO)
    set(${setting} OFF)
  endforeach()
  set(build_type "$CACHE{CMAKE_BUILD_TYPE}")
  block()
    set(BUILD_SHARED_LIBS ON) # a process should have one scheduler
    reel_fetch(tbb)
  endblock()
  set(CMAKE_BUILD_TYPE "${build_type}" CACHE STRING "Build type" FORCE) # oneTBB sets it for the whole project
endif()

reel_oldest(zlib version)
find_package(ZLIB ${version} REQUIRED)
find_package(Threads REQUIRED)
target_link_libraries(reel_header_only INTERFACE TBB::tbb ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

add_library(reel STATIC EXCLUDE_FROM_ALL src/reel.cpp)
add_library(reel::reel ALIAS reel)
target_link_libraries(reel PUBLIC reel_header_only)
target_compile_definitions(reel PUBLIC REEL_COMPILED)
target_compile_options(reel PRIVATE $<$<CONFIG:>:-O2>) # with no build type, CMake does not optimise
set_target_properties(reel PROPERTIES POSITION_INDEPENDENT_CODE ON)
