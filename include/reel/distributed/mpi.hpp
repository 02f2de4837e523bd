// Checked calls of MPI, and the way out of a job that cannot go on.
#pragma once

#include <reel/base/error.hpp>

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1 // the C++ bindings of Open MPI 4 need another library
#endif
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace reel::detail::ranks {

inline constexpr const char* who = "distributed";

inline void check(int status, const char* function) {
    if (status == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(status, text, &length);
    fail(who, function, " failed: ", std::string_view(text, length));
}

#define REEL_MPI(name, ...) ::reel::detail::ranks::check(name(__VA_ARGS__), #name)

inline bool has_finished(MPI_Request& request) {
    int finished = 0;
    REEL_MPI(MPI_Test, &request, &finished, MPI_STATUS_IGNORE);
    return finished != 0;
}

inline double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Prints the reason, and ends every rank.
[[noreturn]] inline void end_job(const std::string& reason, int status = 1) {
    std::cout.flush();
    std::fputs(joined("reel: ", reason, "; ending the job\n").c_str(), stderr);
    std::fflush(nullptr);
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
}

inline std::string message_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& known) {
        return known.what();
    } catch (...) {
        return "something that is no std::exception";
    }
}

} // namespace reel::detail::ranks
