// The command's specs, from their text to a model.
#pragma once

#include "../../src/cli/console.hpp"
#include "../../src/cli/expression.hpp"
#include "../../src/cli/model.hpp"
#include "../../src/cli/spec.hpp"
#include "../../src/cli/yaml.hpp"
#include "inputs.hpp"

namespace reel::fuzz {

/// Includes, `load_yaml` and suppliers are left out, because a made-up path must not be followed.
inline void read_spec(unsigned choice, const std::string& text) {
    using namespace cli;
    console.level = Level::error;
    if (text.find("load_") != std::string::npos) return;
    const Node written = parse_yaml(text, {std::make_shared<const std::string>("spec.yml")});
    if (!written.is_map()) return;
    const Node spec = evaluate_spec(written);
    static_cast<void>(to_json(spec));
    if (choice % 2 == 0) return;
    const Model model(spec["model"], {});
    static_cast<void>(summary::table(model, model.example(2)));
}

inline Seeds spec_seeds(const std::string&) {
    Seeds seeds;
    for (const char* sample : {"beans", "mnist"})
        add(seeds, {0}, content_of(detail::joined(REEL_SOURCES "/samples/specs/", sample, ".yml")));
    for (const char* model : {"expressions", "images", "sequences"})
        add(seeds, {0, 1}, content_of(detail::joined(REEL_SOURCES "/test/fuzz/specs/", model, ".yml")));
    return seeds;
}

inline const Target spec{"spec", read_spec, spec_seeds};

} // namespace reel::fuzz
