// Tables in text files: an element for each row.
#pragma once

#include <reel/data/csv_columns.hpp>
#include <reel/data/files.hpp>
#include <reel/io/csv_options.hpp>

namespace reel {
namespace detail::pipeline {

/// Without components, each column is one.
Ref<Source> csv_rows(const data::Files& files, LeanSpan<const data::Columns> components, const io::CsvOptions& options);

} // namespace detail::pipeline

namespace data {

using io::CsvOptions;

/// A component for each entry of the list: `csv(path, {other_columns(), label("species")})`. The first file's header is
/// read at once, and all files are if a vocabulary has to be found. A bad row is an error that costs only that row.
template <size_t N>
[[nodiscard]] Dataset<N> csv(const Files& files, const Columns (&components)[N], const CsvOptions& options = {}) {
    return Dataset<N>(detail::pipeline::csv_rows(files, components, options));
}

/// The same by name, for a list that is made at run time. It is a template so that braces never choose it.
template <std::same_as<Columns> Component>
[[nodiscard]] Dataset<by_name> csv(const Files& files, const std::vector<Component>& components,
                                   const CsvOptions& options = {}) {
    if (components.empty()) detail::fail("csv", "the list of components is empty; leave it out to read every column");
    return Dataset<by_name>(detail::pipeline::csv_rows(files, components, options));
}

/// Every column by its name, with the type that one pass over the files shows: i64, f32, f64, boolean or text.
[[nodiscard]] Dataset<by_name> csv(const Files& files, const CsvOptions& options = {});

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/data/csv_plan.hpp>
#include <reel/data/csv_reader.hpp>

namespace reel {
namespace detail::pipeline {

REEL_BEGIN_OPS(CsvRows)
REEL_OP(Ref<Source>) csv_rows(const data::Files& files, LeanSpan<const data::Columns> components,
                              const io::CsvOptions& options) {
    return csv::rows_source<csv::Plan<>>(files, components, options);
}
REEL_END_OPS(CsvRows)

} // namespace detail::pipeline

namespace data {

REEL_BEGIN_OPS(Csv)
REEL_OP(Dataset<by_name>) csv(const Files& files, const CsvOptions& options) {
    return Dataset<by_name>(detail::pipeline::csv_rows(files, {}, options));
}
REEL_END_OPS(Csv)

} // namespace data
} // namespace reel
#endif
