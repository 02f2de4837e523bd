// For the errors of the command and of the C interface, which suggest the nearest name.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace reel::detail {

/// The insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`, whatever their case.
inline size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> older(b.size() + 1), old = older, row = older;
    for (size_t i = 0; i <= a.size(); ++i) {
        older.swap(old);
        old.swap(row);
        for (size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + ((a[i - 1] | 32) != (b[j - 1] | 32))});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = std::min(row[j], older[j - 2] + 1);
        }
    }
    return row.back();
}

} // namespace reel::detail
