// TFRecord, Example, CSV and lines of text.
#pragma once

#include "inputs.hpp"

#include <reel/io/tfrecord_format.hpp>

namespace reel::fuzz {

inline Tensor some_example(int64_t size) {
    data::Features row{{"a", arange(2 * size) * -300}, {"b", ones(6)}, {"c", data::bytes_of("four")}};
    data::set_strings(row, "d", std::vector<std::string>(size + 1, "word"));
    return data::serialize_example(row);
}

inline std::vector<data::Feature> some_features() {
    using data::Feature;
    return {Feature("a", i64, {-1, 2}), Feature("b", f32, {2, 3}).with_default(0), Feature("c", u8, {2, 2}),
            Feature::strings("d"), Feature::lengths("d")};
}

/// With valid checksums for every record that its length lets one find.
inline std::string with_record_checksums(std::string content) {
    using namespace detail::tfrecord;
    const auto seal = [&](size_t& at, size_t bytes) {
        if (bytes > content.size() || at + bytes + checksum_bytes > content.size()) return false;
        const uint32_t sum = checksum(std::string_view(content).substr(at, bytes));
        std::memcpy(&content[at + bytes], &sum, sizeof sum);
        at += bytes + checksum_bytes;
        return true;
    };
    for (size_t at = 0, length = 0; seal(at, length_bytes);) {
        std::memcpy(&length, &content[at - header_bytes], sizeof length);
        if (!seal(at, length)) break;
    }
    return content;
}

inline const Target tfrecord{
    "tfrecord",
    [](unsigned choice, const std::string& content) {
        const std::string path = file_with(choice, choice & 4 ? with_record_checksums(content) : content);
        if (choice % 2) return drain(data::tfrecords(path));
        drain(choice & 2 ? data::examples(path, some_features()) : data::examples(path));
    },
    [](const std::string& path) {
        Seeds seeds;
        const auto records = data::from_source(std::vector{some_example(0), some_example(2)});
        data::write_tfrecords(path, records);
        add(seeds, {0, 4, 5, 6, 132}, content_of(path));
        data::write_tfrecords(path, records, {io::Compression::zlib});
        add(seeds, {0, 1}, content_of(path));
        return seeds;
    },
};

inline const Target example{
    "example",
    [](unsigned choice, const std::string& content) {
        const Tensor record = data::bytes_of(content);
        if (choice % 2) return use(data::parse_example(record, some_features()));
        if (choice & 2) {
            const auto parse = [](Tensor all) { return data::parse_example(all, some_features()); };
            return drain(data::from_source(std::vector{some_example(1), record}).padded_batch(2).map(parse));
        }
        use(data::serialize_example(data::parse_example(record)));
    },
    [](const std::string&) {
        Seeds seeds;
        for (const int size : {0, 1, 9}) add(seeds, {0, 1, 2}, data::text_of(some_example(size)));
        return seeds;
    },
};

inline void read_table(unsigned choice, const std::string& content) {
    using namespace data;
    const std::string path = file_with(choice, content);
    CsvOptions options{.drop_incomplete = (choice & 4) != 0};
    switch (choice >> 3 & 7) {
    case 1: options.separator = ' ', options.comment = '#'; break;
    case 2: options.header = false, options.quotes = false; break;
    case 3: options.header = true, options.decimal = ','; break;
    case 4: options.skip_lines = 1, options.max_line_bytes = 40; break;
    case 5: options.missing = {"-"}, options.exact_labels = true; break;
    default: break;
    }
    switch (choice % 4) {
    case 0: return drain(data::csv(path, options));
    case 1: return drain(data::csv(path, {other_columns().if_missing(0), label("kind")}, options));
    case 2: return drain(data::csv({path, path}, {column(0).as(u8), column(1).as(f64), column(-1).as_text()}, options));
    default:
        return drain(text_lines(path, {.skip_lines = options.skip_lines, .max_line_bytes = options.max_line_bytes}));
    }
}

inline const Target csv{
    "csv",
    read_table,
    [](const std::string&) {
        Seeds seeds;
        for (const char* table : {"id,mass,kind\n1,2.5,cat\n2,-3e2,\"a \"\"big\"\", dog\"\n3,+4,Cat_2\n",
                                  "\xEF\xBB\xBFsep=;\r\nid;mass;kind;\r\n1;1.234,5;\"two\r\nlines\";\r\n2;5,1;b;\r\n",
                                  "# a title\n\nid\tmass\tok\tKind\r1\tNaN\tyes\t1.0\r2\t1'234\tfalse\t7"})
            add(seeds, {0, 1, 2, 3, 5, 40, 129}, table);
        add(seeds, {8, 9}, "id  mass kind\n1 NA x\n# 2\n3 4 y\n");
        add(seeds, {16, 24, 32}, "a|b|c\n1|2|3\n4|null|6\n");
        return seeds;
    },
};

} // namespace reel::fuzz
