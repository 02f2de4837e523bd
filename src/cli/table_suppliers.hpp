// The suppliers csv and npy.
#pragma once

#include "supply.hpp"

namespace reel::cli {

inline data::CsvOptions csv_options(const Node& node) {
    const Node format = node["format"];
    format.allow_keys({"delimiter", "quote", "decimal", "comment", "skip_lines"});
    const auto letter = [&](const char* key) {
        const std::string text = format[key].text_or("");
        if (text.size() > 1) format[key].fail("must be one character, but is ", format[key].shown());
        return text.empty() ? '\0' : text[0];
    };
    if (letter("quote") && letter("quote") != '"') format["quote"].fail("must be '\"', or '' for none");
    data::CsvOptions options{.separator = letter("delimiter"),
                             .skip_lines = format["skip_lines"].integer_or(0, 0),
                             .comment = letter("comment"),
                             .quotes = !format["quote"].given() || letter("quote"),
                             .decimal = letter("decimal")};
    if (node["header"].given()) options.header = node["header"].as_bool();
    return options;
}

/// Names, or positions from 0.
inline std::vector<data::ColumnKey> column_keys(const Node& list) {
    std::vector<data::ColumnKey> keys;
    for (const Node& item : list.items())
        keys.push_back(item.kind() == Node::Kind::integer ? data::ColumnKey(item.as_integer())
                                                          : data::ColumnKey(item.as_text()));
    return keys;
}

inline data::Columns listed_columns(const std::vector<data::ColumnKey>& keys) {
    return data::Columns({detail::csv::Choice::listed, keys});
}

/// The library's advice, in the words of a spec.
inline std::string in_spec_terms(std::string message) {
    const std::pair<std::string_view, std::string_view> advice[] = {
        {"give a default with if_missing, or set drop_incomplete",
         "set `missing` to drop, or for a feature to mean or a number"},
        {"list it in the option missing, or read the column as labels or text",
         "or name the column in `label`, `categories` or `ignore`"}};
    for (const auto& [theirs, ours] : advice)
        if (const size_t at = message.find(theirs); at != std::string::npos) message.replace(at, theirs.size(), ours);
    if (message.starts_with("csv: ")) message.erase(0, 5);
    return message;
}

inline Arrays read_csv(const Node& given, Conventions& conventions) {
    const Names shared = {"features", "categories", "normalize", "missing"};
    Names keys = {"label", "classes", "target", "ignore", "format", "header", "split"};
    keys.insert(keys.end(), shared.begin(), shared.end());
    const Node node = conventions.completed(package_of(given, keys), shared);
    const std::string path = fetched(node);
    data::CsvOptions options = csv_options(node);
    Names& known = conventions.names["csv features"];
    const bool grouped = !known.empty() || node["features"].given() || node["label"].given() ||
                         node["target"].given() || node["categories"].given();
    const bool normalize = node["normalize"].bool_or(grouped);
    const std::string missing = node["missing"].given() && !node["missing"].is_number()
                                    ? node["missing"].as_choice({"error", "drop", "mean"})
                                    : "";
    options.drop_incomplete = missing == "drop";
    if (missing == "mean" && !normalize) node["missing"].fail("can be `mean` only with `normalize: yes`");

    std::vector<data::Columns> components;
    const auto add_labels = [&](const data::ColumnKey& key, const std::string& name) {
        components.push_back(
            data::Columns({detail::csv::Choice::one, {key}}).as_labels(conventions.names["csv " + name]).named(name));
    };
    if (node["label"].given()) {
        if (node["label"].is_list()) node["label"].fail("must be one column");
        Names& classes = conventions.names["csv labels"];
        if (classes.empty()) classes = texts_of(node["classes"]);
        if (node["classes"].given() && classes != texts_of(node["classes"]))
            node["classes"].fail("differ from those of the training data, ", listed(classes));
        add_labels(column_keys(node["label"])[0], "labels");
    }
    if (node["target"].given()) components.push_back(listed_columns(column_keys(node["target"])).named("targets"));
    for (const data::ColumnKey& key : column_keys(node["categories"]))
        add_labels(key, "category " + (key.position ? std::to_string(*key.position) : key.name));
    // With names in the header, the training data's columns are found wherever they stand, and others do no harm.
    const bool by_name = !known.empty() && !number_in(known[0]).given() && options.header != false;
    const bool has_numbers = !node["features"].is_list() || !node["features"].children().empty();
    data::Columns numbers = node["features"].given() ? listed_columns(column_keys(node["features"]))
                            : by_name                ? listed_columns({known.begin(), known.end()})
                                                     : data::other_columns();
    if (!node["features"].given() && !by_name)
        for (const data::ColumnKey& key : column_keys(node["ignore"])) numbers = numbers.except(key);
    if (missing == "mean") numbers = numbers.if_missing(NAN);
    if (node["missing"].is_number()) numbers = numbers.if_missing(node["missing"].as_number());
    // An f32 would lose the differences among large numbers, such as times, before their mean is taken off.
    if (has_numbers) components.push_back(numbers.as(normalize ? f64 : f32).named("features"));
    if (components.empty()) node["features"].fail("is empty");

    std::optional<data::Features> table;
    try {
        table = stacked(data::csv(path, components, options));
    } catch (const Error& error) {
        node.fail(in_spec_terms(error.what()));
    }
    if (!table) node.fail(path, " has no rows");
    info(node.message("read " + path));
    Arrays arrays;
    for (const data::Columns& component : components) {
        const std::string& name = component.spec().name;
        const Tensor values = (*table)[name];
        if (name == "features" && missing != "mean" && any(isnan(values)).item<bool>())
            node.fail(path, " has NaN among its features; set `missing` to mean");
        if (name == "features") {
            const Encoding encoding = normalize ? Encoding::standardised : Encoding::plain;
            const Names columns = component.names();
            for (int64_t i = 0; !grouped && i < std::ssize(columns); ++i)
                arrays.push_back({columns[i], contiguous(slice(values, 1, i, i + 1)), encoding, {}, missing == "mean"});
            if (!grouped) continue;
            if (known.empty()) known = columns;
            if (given.is_map() && given["features"].given() && columns != known)
                node["features"].fail("differ from those of the training data, ", listed(known));
            arrays.insert(arrays.begin(), {name, values, encoding, {}, missing == "mean"});
        } else if (name == "targets") {
            arrays.push_back({name, values});
        } else {
            const Names& classes = conventions.names["csv " + name] = component.vocabulary();
            const bool is_label = name == "labels";
            arrays.push_back({is_label ? name : name.substr(name.find(' ') + 1), values,
                              is_label ? Encoding::plain : Encoding::one_hot, classes});
        }
    }
    return arrays;
}

/// A map from sources to npy files, or an npz file whose members are the sources.
inline Arrays read_npy(const Node& node, Conventions&) {
    Arrays arrays;
    const auto add = [&](const Node& entry, const std::string& name, const Tensor& x, const Node& options) {
        if (x.rank() == 0) entry.fail(name, " is one number, but needs an axis of samples");
        Array array{name, x, Encoding::plain, texts_of(options["classes"])};
        const bool are_numbers = is_floating(x.dtype()) || x.dtype() == boolean || (x.dtype() == u8 && x.rank() > 1);
        if (options["normalize"].bool_or(false))
            array.encoding = x.dtype() == u8 && x.rank() > 2 ? Encoding::centred : Encoding::standardised;
        else
            array.values = x.to(are_numbers ? f32 : i64);
        array.values = contiguous(array.values);
        arrays.push_back(array);
    };
    if (node.is_text() || (node.is_map() && (node.contains("path") || node.contains("url")))) {
        const Node package = package_of(node, {"sources", "normalize", "split"});
        const std::string path = fetched(package);
        Node sources = package["sources"];
        if (!sources.given())
            for (const std::string& name : io::npz_names(path)) sources.set(name, Node(name));
        if (!sources.is_map()) sources.fail("must be a map from the names of sources to those of members");
        for (const Node& name : package["normalize"].items()) name.as_choice(sources.keys());
        for (const Node& source : sources.children()) {
            Node options;
            options.set("normalize", Node(std::ranges::count(texts_of(package["normalize"]), source.key) > 0));
            add(package, source.key, io::read_npz(path, {source.as_text()}).begin()->second, options);
        }
        info(node.message("read " + path));
        return arrays;
    }
    for (const Node& entry : node.children()) {
        if (entry.key == "split") continue;
        const Node package = package_of(entry, {"normalize", "classes"});
        const std::string path = fetched(package);
        add(entry, entry.key, entry.blame([&] { return io::read_npy(path); }), package);
        info(entry.message("read " + path));
    }
    if (!node.is_map() || arrays.empty()) node.fail("must be an npz file, or a map from sources to npy files");
    return arrays;
}

} // namespace reel::cli
