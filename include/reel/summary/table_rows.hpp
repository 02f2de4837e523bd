#pragma once

#include <reel/base/shape.hpp>

#include <vector>

namespace reel::summary {

/// What `table` gives. Print it with `<<`.
struct Table {
    /// A module, with all its parts.
    struct Row {
        /// As "block/fc1", and empty for the model.
        std::string path;
        std::string type;
        /// 0 for the model, 1 for its parts, and so on.
        int depth = 0;
        /// Of its first call. There are none if it was not called, or if nothing opened its scope.
        std::vector<Shape> outputs = {};
        /// The times that its scope was opened.
        int64_t calls = 0;
        /// A tied parameter counts once in a row, but in each row that has it.
        int64_t parameters = 0;
        /// How many of those an earlier row has too, which is not one that it is a part of.
        int64_t tied = 0;
        /// Over all its calls.
        int64_t multiply_adds = 0;
    };

    /// The model, and after each module its parts.
    std::vector<Row> rows;
    /// Of the whole model.
    int64_t parameters = 0, trainable_parameters = 0, multiply_adds = 0, parameter_bytes = 0, buffer_bytes = 0;

    /// Throws if there is no such row.
    REEL_ON_DEMAND const Row& operator[](std::string_view path) const {
        for (const Row& row : rows)
            if (row.path == path) return row;
        detail::fail("table", "there is no row \"", path, "\"; a path is as \"block/fc1\", and the model's is empty");
    }

    /// Without the rows that are deeper than `depth`.
    template <class Self = Table>
    [[nodiscard]] Self to_depth(int depth) const {
        Self shallow = *this;
        std::erase_if(shallow.rows, [&](const Row& row) { return row.depth > depth && row.depth > 0; });
        return shallow;
    }
};

std::ostream& operator<<(std::ostream& out, const Table& table);

} // namespace reel::summary

#if REEL_DEFINITIONS
#include <reel/summary/columns.hpp>

namespace reel::summary {

REEL_BEGIN_OPS(TableText)
REEL_OP(std::ostream&) operator<<(std::ostream& out, const Table& table) {
    using namespace detail;
    Columns<OnDemand> columns(3, {"Layer", "Type", "Output", "Parameters", "Multiply-adds", ""});
    bool any_unseen = false;
    // The model comes last, as the total.
    for (size_t i = 1; i <= table.rows.size(); ++i) {
        const Table::Row& row = table.rows[i % table.rows.size()];
        std::string outputs, notes = row.calls > 1 ? joined(row.calls, " calls") : "";
        for (const Shape& shape : row.outputs) outputs += joined(outputs.empty() ? "" : ", ", shape);
        if (row.tied > 0) notes += joined(notes.empty() ? "" : ", ", in_thousands(row.tied), " tied");
        any_unseen |= row.calls == 0;
        columns.add({row.depth > 0 ? std::string(2 * static_cast<size_t>(row.depth - 1), ' ') + row.path : "Total",
                     row.type, row.calls > 0 ? outputs : "-", in_thousands(row.parameters),
                     in_thousands(row.multiply_adds), notes});
    }
    return out << joined(columns.text(), in_thousands(table.trainable_parameters), " trainable and ",
                         in_thousands(table.parameters - table.trainable_parameters), " frozen parameters in ",
                         in_bytes(table.parameter_bytes), "; buffers in ", in_bytes(table.buffer_bytes), '\n',
                         any_unseen ? "-: it was not called, or its call opens no name_scope()\n" : "");
}
REEL_END_OPS(TableText)

} // namespace reel::summary
#endif
