// A spec's files, merged by Kur's rules.
#pragma once

#include "console.hpp"
#include "expression.hpp"
#include "limits.hpp"
#include "yaml.hpp"

#include <algorithm>
#include <filesystem>

#include <fnmatch.h>

namespace reel::cli {

inline const Names section_names = {"include", "settings", "templates", "model",   "loss",
                                    "train",   "validate", "test",      "evaluate"};

inline std::string short_section_name(const std::string& name) {
    return name == "training"     ? "train"
           : name == "validation" ? "validate"
           : name == "testing"    ? "test"
           : name == "evaluation" ? "evaluate"
                                  : name;
}

/// Maps merge key by key. Lists are blended by index, replaced or concatenated. Otherwise `over` wins.
inline Node merged(const Node& under, Node over, const std::string& method) {
    if (under.is_map() && over.is_map()) {
        for (const Node& entry : under.children())
            over.set(entry.key, over.contains(entry.key) ? merged(entry, over[entry.key], method) : entry);
        return over;
    }
    if (!under.is_list() || !over.is_list() || method == "merge") return over;
    std::vector<Node> items = under.items();
    for (size_t i = 0; const Node& item : over.children()) {
        if (method == "blend" && i < under.children().size())
            items[i] = merged(items[i], item, method);
        else
            items.push_back(item);
        ++i;
    }
    return over.with_children(std::move(items));
}

class Includer {
public:
    Node load(const std::string& path) {
        open_.push_back(path);
        seen_.push_back(path);
        Node spec = sections_of(read_yaml(path));
        for (const Node& include : Evaluator(spec)(spec["include"]).items()) {
            if (include.is_map()) include.allow_keys({"source", "method"});
            const Node source = include.is_map() ? include["source"] : include;
            const bool has_method = include.is_map() && include["method"].given();
            const std::string method = has_method ? include["method"].as_choice({"blend", "merge", "concat"}) : "blend";
            source.blame([&] {
                for (const std::string& file : files_of(source, path))
                    if (is_new(file, source)) spec = merged(load(file), spec, method);
            });
        }
        open_.pop_back();
        std::vector<Node> sections;
        for (const Node& section : spec.children())
            if (section.key != "include") sections.push_back(section);
        return spec.with_children(std::move(sections));
    }

private:
    using Path = std::filesystem::path;

    static Node sections_of(const Node& file) {
        if (file.given() && !file.is_map())
            file.fail("a spec is a map of sections, such as `model:` and `train:`, but this is ",
                      file.is_list() ? "a list" : "a single value");
        Node spec = Node::map();
        spec.place = {file.place.file};
        for (const Node& section : file.children()) {
            const std::string name = short_section_name(section.key);
            if (spec.contains(name)) section.fail("this section is also at ", spec[name].place.text());
            if (std::ranges::count(section_names, name) == 0) {
                Names names = section_names;
                names.insert(names.end(), {"training", "validation", "testing", "evaluation"});
                // Any other is a common place for anchors.
                if (nearest(name, names)) section.fail("unknown section; ", suggestion(name, names));
                warn(section.message("unknown section, which only aliases and expressions can use"));
            }
            spec.set(name, section);
        }
        return spec;
    }

    /// Adds the files under `folder` that the rest of a pattern matches. `**` is any number of folders.
    static void match(const Path& folder, Path::iterator part, const Path::iterator& end, Names& found) {
        if (part == end) {
            if (is_regular_file(folder)) found.push_back(folder);
            return;
        }
        const std::string pattern = *part;
        if (pattern.find_first_of("*?[") == std::string::npos)
            return match(folder / pattern, std::next(part), end, found);
        if (pattern == "**") match(folder, std::next(part), end, found);
        std::error_code unreadable;
        for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
            const Path name = entry.path().filename();
            if (::fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
            if (pattern != "**" || !entry.is_symlink())
                match(folder / name, pattern == "**" ? part : std::next(part), end, found);
        }
    }

    static Names files_of(const Node& source, const Path& includer) {
        const Path pattern = source.as_path(), folder = includer.parent_path(), path = folder / pattern;
        if (exists(path)) return {path};
        Names found, neighbours;
        match(folder, pattern.begin(), pattern.end(), found);
        std::erase_if(found, [&](const std::string& file) { return equivalent(includer, file); });
        std::ranges::sort(found);
        if (!found.empty()) return found;
        const Path any = "*";
        match(path.parent_path(), any.begin(), any.end(), neighbours);
        for (std::string& file : neighbours) file = Path(file).filename();
        const std::string name = path.filename();
        source.fail("there is no file ", path.string(),
                    nearest(name, neighbours) ? "; " + suggestion(name, neighbours) : "");
    }

    bool is_new(const std::string& file, const Node& source) const {
        const auto same = [&](const std::string& other) { return std::filesystem::equivalent(file, other); };
        if (auto first = std::ranges::find_if(open_, same); first != open_.end()) {
            std::string cycle;
            for (; first != open_.end(); ++first) cycle.append(*first).append(" -> ");
            source.fail("the includes form a cycle: ", cycle, file);
        }
        if (std::ranges::any_of(seen_, same)) {
            info("skipping ", file, ", which ", source.place.text(), " includes again");
            return false;
        }
        if (std::ssize(open_) >= limits::nesting || std::ssize(seen_) > limits::included_files)
            source.fail("includes go more than ", limits::nesting, " deep, or to more than ", limits::included_files,
                        " files");
        info("parsing ", file, ", included by ", source.place.text());
        return true;
    }

    Names open_, seen_;
};

} // namespace reel::cli
