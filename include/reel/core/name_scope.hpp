#pragma once

#include <reel/core/observer.hpp>

#include <string>
#include <string_view>

namespace reel {
namespace detail {

/// One of the scopes that are open on a thread. Opening one only links it: names are made when they are asked for.
class Scope {
public:
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    static const Scope* innermost() { return innermost_; }
    const Scope* outer() const { return outer_; }
    /// What it adds to the path of the scopes around it, which may be nothing or several levels.
    std::string name() const { return namer_(*this); }

    const bool of_module;

protected:
    explicit Scope(std::string (*name_of)(const Scope&), bool is_modules = false)
        : of_module(is_modules), namer_(name_of), outer_(innermost_) {
        innermost_ = this;
    }
    ~Scope() { innermost_ == this ? void(innermost_ = outer_) : unlink(); }

private:
    /// One that lives on the heap may end before those inside it.
    [[gnu::cold, gnu::noinline]] void unlink() const noexcept {
        for (Scope* inner = innermost_; inner; inner = inner->outer_)
            if (inner->outer_ == this) inner->outer_ = outer_;
    }

    REEL_GLOBAL static thread_local Scope* innermost_ = nullptr;
    std::string (*const namer_)(const Scope&);
    Scope* outer_;
};

/// "outer/inner", or whichever is not empty.
std::string joined_path(std::string_view outer, std::string_view inner);
/// The names of this thread's scopes from the outermost, as "a/b". It is empty if there are none.
std::string scope_path();

} // namespace detail

/// While one lives, its name is a prefix for the graph nodes and summaries that this thread makes. Scopes nest, and a
/// name may have several levels: "encoder/layer2". It must end on the thread that made it.
class NameScope : detail::Scope {
public:
    [[nodiscard]] explicit NameScope(std::string_view name) : Scope(name_of), name_(without_empty_levels(name)) {}

    [[gnu::noinline]] ~NameScope() = default;

private:
    static std::string without_empty_levels(std::string_view name);
    static std::string name_of(const Scope& scope) { return static_cast<const NameScope&>(scope).name_; }

    std::string name_;
    detail::Span span_{detail::Activity::scope, "scope"};
};

#if REEL_DEFINITIONS
REEL_DEFINE std::string NameScope::without_empty_levels(std::string_view name) {
    std::string kept;
    for (const char c : name)
        if (c != '/' || (!kept.empty() && kept.back() != '/')) kept += c;
    if (!kept.empty() && kept.back() == '/') kept.pop_back();
    return kept;
}

REEL_DEFINE std::string detail::joined_path(std::string_view outer, std::string_view inner) {
    std::string path(outer);
    if (!outer.empty() && !inner.empty()) path += '/';
    path += inner;
    return path;
}

REEL_DEFINE std::string detail::scope_path() {
    std::string path;
    for (const Scope* scope = Scope::innermost(); scope; scope = scope->outer())
        path = joined_path(scope->name(), path);
    return path;
}
#endif

} // namespace reel
