#pragma once

#include <reel/io/compression.hpp>

#include <optional>
#include <string>
#include <vector>

namespace reel::io {

/// How a CSV file is written. What is left unset is found in each file.
struct CsvOptions {
    /// Unset, it is a comma, semicolon, tab or pipe. A space stands for any run of blanks.
    char separator = '\0';
    /// Whether a row of names stands above the data.
    std::optional<bool> header = {};
    /// Left out at the top of each file.
    std::int64_t skip_lines = 0;
    /// Lines that start with it are left out, wherever they stand.
    char comment = '\0';
    /// False makes `"` a character like any other.
    bool quotes = true;
    /// A point or a comma. The other then separates thousands.
    char decimal = '\0';
    /// What marks a missing cell, beside an empty one, in place of NA, N/A, null and the like.
    std::vector<std::string> missing = {};
    /// Leaves out the rows that miss a cell which has no default. Otherwise each is an error.
    bool drop_incomplete = false;
    /// Labels that differ only in letter case, spaces, underscores or a final period are different labels.
    bool exact_labels = false;
    /// Of a line, and of a row that spans several.
    std::int64_t max_line_bytes = std::int64_t{64} << 20;
    Compression compression = Compression::detect;
};

} // namespace reel::io
