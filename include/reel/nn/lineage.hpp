// A module knows where it is registered, so that it can name itself although the modules above it open no scope.
#pragma once

#include <reel/core/membership.hpp>
#include <reel/core/name_scope.hpp>
#include <reel/runtime/lean_vector.hpp>

namespace reel::detail {

/// Holds the name of `T`, in the compiler's words.
template <class T>
const char* type_signature() {
    return __PRETTY_FUNCTION__;
}

/// From a `type_signature`, without namespaces and template arguments.
REEL_ON_DEMAND std::string short_type_name(std::string_view signature) {
    if (const size_t at = signature.find("T = "); at != signature.npos) signature.remove_prefix(at + 4);
    std::string name;
    int depth = 0;
    for (const char c : signature) {
        depth += c == '<' || c == '(';
        if (depth == 0 && c == ':') name.clear();
        if (depth == 0 && c != ':' && c != ']') name += c;
        depth -= c == '>' || c == ')';
    }
    return name;
}

struct Lineage {
    struct Link {
        const Lineage* parent;
        std::string name;
        /// That of the handle which `add` returned.
        Membership mark;
    };

    /// The living modules that have registered this one, the earliest first.
    LeanVector<Link> links;
    /// The `type_signature` of the first handle that was registered.
    std::atomic<const char*> type = nullptr;

    void link(const Lineage& parent, const std::string& name, const Membership& mark);
    void unlink(const Lineage& parent) noexcept;

    /// Null for a scope that is not a module's.
    using ModuleOf = const Lineage* (*)(const Scope&);
    /// The path of the handle with that mark, without what `outer` and the scopes around it have said already.
    std::string path_within(const Scope* outer, const Membership& mark, ModuleOf module_of) const;

private:
    bool is_within(const Lineage& other) const;
    bool is_named_by(const Scope* outer, ModuleOf module_of) const;
};

} // namespace reel::detail

#if REEL_DEFINITIONS
#include <mutex>

namespace reel::detail {

/// For all links, since threads may put one layer into containers of their own.
REEL_GLOBAL std::mutex lineage_mutex;

[[gnu::cold]] REEL_DEFINE void Lineage::link(const Lineage& parent, const std::string& name, const Membership& mark) {
    const std::lock_guard lock(lineage_mutex);
    links.push_back({&parent, name, mark});
}

[[gnu::cold]] REEL_DEFINE void Lineage::unlink(const Lineage& parent) noexcept {
    const std::lock_guard lock(lineage_mutex);
    size_t kept = 0;
    for (Link& link : links) {
        if (link.parent == &parent) continue;
        Link& place = links[kept++];
        place.parent = link.parent;
        place.name.swap(link.name);
        place.mark.reset(link.mark);
    }
    while (links.size() > kept) links.pop_back();
}

[[gnu::cold]] REEL_DEFINE bool Lineage::is_within(const Lineage& other) const {
    for (const Link& link : links)
        if (link.parent->is_within(other)) return true;
    return this == &other;
}

/// Whether it, or a part of it, has a scope open.
[[gnu::cold]] REEL_DEFINE bool Lineage::is_named_by(const Scope* outer, ModuleOf module_of) const {
    for (; outer; outer = outer->outer())
        if (const Lineage* const open = module_of(*outer); open && open->is_within(*this)) return true;
    return false;
}

/// Takes the leading levels off `path` that `said` has too, in the same order.
[[gnu::cold]] inline void drop_repeated_levels(std::string& path, const std::string& said) {
    for (size_t at = 0; !path.empty();) {
        const size_t length = std::min(path.find('/'), path.size());
        at = said.find(joined('/', path.substr(0, length), '/'), at);
        if (at == std::string::npos) return;
        at += length + 1;
        path.erase(0, length + 1);
    }
}

[[gnu::cold]] REEL_DEFINE std::string Lineage::path_within(const Scope* outer, const Membership& mark,
                                                           ModuleOf module_of) const {
    // A scope that is named after the module by hand stands for the module's own.
    std::string said, path;
    for (; outer && !module_of(*outer); outer = outer->outer()) said.insert(0, outer->name()).insert(0, "/");
    const Lineage* const caller = outer ? module_of(*outer) : nullptr;
    if (caller == this) return path;

    const std::lock_guard lock(lineage_mutex);
    for (const Lineage* at = this; !at->links.empty() && (at == this || !at->is_named_by(outer, module_of));) {
        const Link* best = at->links.data();
        int most = 0;
        for (const Link& link : at->links) {
            const int fit = (caller && link.parent->is_within(*caller) ? 2 : 0) + (link.mark.is(mark) ? 1 : 0);
            if (fit > most) best = &link;
            most = std::max(most, fit);
        }
        path.insert(0, path.empty() ? "" : "/").insert(0, best->name);
        at = best->parent;
    }
    if (!said.empty()) drop_repeated_levels(path, said += '/');
    return path;
}

} // namespace reel::detail
#endif
