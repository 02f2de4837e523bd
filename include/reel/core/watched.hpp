// State on the host that a trace depends on. A change selects another trace, or outdates this one.
#pragma once

#include <reel/core/tracer.hpp>

namespace reel::detail {

/// A mode that code branches on, such as training. A trace is kept for each of its values. Copies share it.
class Flag {
public:
    explicit Flag(bool on) { bit_->on = on; }

    explicit operator bool() const { return tracer ? tracer->flag(bit_) : bit_->on; }
    void set(bool on) const { tracer ? tracer->set_flag(bit_, on) : void(bit_->on = on); }
    const Ref<Bit>& bit() const { return bit_; }

private:
    Ref<Bit> bit_{new Bit};
};

/// A member of an object whose make-up code reads on the host. A change, or its end, outdates the traces that used it.
class Revision {
public:
    Revision() { current_->on = true; }
    Revision(const Revision&) = delete;
    Revision& operator=(const Revision&) = delete;
    ~Revision() { current_->on = tracer != nullptr; }

    void note_use() const {
        if (tracer) tracer->flag(current_);
    }
    void note_change() {
        if (tracer || current_->unique()) return;
        Revision next;
        std::swap(current_, next.current_);
    }

private:
    Ref<Bit> current_{new Bit};
};

/// A member of an object that an effect points to. It is cut when the object ends, moves or is assigned to, which
/// outdates the traces that watch it.
class Lifeline {
public:
    Lifeline() = default;
    Lifeline(const Lifeline&) {}
    Lifeline(Lifeline&& other) noexcept { other.cut(); }
    Lifeline& operator=(const Lifeline&) { // NOLINT(bugprone-unhandled-self-assignment): only costs a new trace
        cut();
        return *this;
    }
    Lifeline& operator=(Lifeline&& other) noexcept {
        other.cut();
        cut();
        return *this;
    }
    ~Lifeline() { cut(); }

    /// On until the line is cut.
    const Ref<Bit>& watch() const {
        if (!alive_) (alive_ = Ref<Bit>(new Bit))->on = true;
        return alive_;
    }
    [[gnu::noinline]] void cut() noexcept {
        if (alive_) std::exchange(alive_, {})->on = false;
    }

private:
    mutable Ref<Bit> alive_;
};

} // namespace reel::detail
