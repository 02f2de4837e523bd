#pragma once

#include <reel/core/creation.hpp>
#include <reel/core/variable.hpp>

#include <string>

namespace reel {

/// Saves named values, or loads them. A class lists its state once, for both, in `void exchange(StateArchive&)`:
/// `archive("best", best);`. After a load that fails, the old state is loaded again, so `exchange` may throw halfway.
class StateArchive {
public:
    StateArchive(const StateArchive&) = delete;
    StateArchive& operator=(const StateArchive&) = delete;

    bool loading() const { return loading_; }

    /// A number, an enum, a string, a Tensor, a Variable, a vector of numbers, or anything with an `exchange`.
    /// A Tensor takes the shape and dtype that were saved, and stays on its device.
    template <class T>
    [[gnu::cold]] void operator()(const std::string& name, T& value) {
        if constexpr (std::is_enum_v<T>) {
            auto number = static_cast<std::underlying_type_t<T>>(value);
            (*this)(name, number);
            value = static_cast<T>(number);
        } else if constexpr (detail::Number<T>) {
            exchange_number(name, value);
        } else if constexpr (std::is_same_v<T, Tensor>) {
            const Tensor saved = trade(name, value);
            if (loading_) value = saved.defined() && value.defined() ? saved.to(value.device()) : saved;
        } else if constexpr (requires { value.assign(value.value()); }) {
            const Tensor saved = like(name, value.value());
            if (loading_) value.assign(saved);
        } else if constexpr (requires { value.exchange(*this); }) {
            struct Leave {
                std::string& prefix;
                size_t length;
                ~Leave() { prefix.resize(length); }
            } const leave{prefix_, prefix_.size()};
            prefix_.append(name).push_back('.');
            value.exchange(*this);
        } else {
            exchange_list(name, value);
        }
    }

    /// Saves `current`. When loading, gives the saved tensor, which must have the shape of `current`, in its dtype and
    /// on its device.
    REEL_ON_DEMAND [[gnu::cold]] Tensor like(const std::string& name, const Tensor& current) {
        const Tensor saved = trade(name, current);
        const bool converts = is_floating(saved.dtype()) && is_floating(current.dtype());
        if (saved.shape() != current.shape() || (saved.dtype() != current.dtype() && !converts))
            misfit(name, saved, current);
        return saved.to(current.dtype()).to(current.device());
    }

    /// For a number that counts up from 0. One that is loaded must leave room to count on.
    REEL_ON_DEMAND void counter(const std::string& name, int64_t& value) {
        (*this)(name, value);
        if (value < 0 || value > detail::largest_counter) refuse(name, "is ", value, ", which is no count");
    }

    /// For what cannot be loaded, but must be the same as when it was saved.
    template <class T>
    void expect(const std::string& name, const T& value) {
        T saved = value;
        (*this)(name, saved);
        if (saved != value) refuse(name, "is ", saved, " in the file but ", value, " in the ", holder_);
    }

    /// For what may be absent: `here` when saving, and whether it was saved when loading.
    bool present(const std::string& name, bool here) const { return loading_ ? holds(prefix_ + name) : here; }

    /// Tells a checkpoint of several ranks that a value adds up over them, or that any rank's serves for all.
    enum class Spread : std::uint8_t { summed, common };
    void over_ranks(const char* name, Spread spread) { note_spread(prefix_, name, spread); }

    template <class... Parts>
    [[noreturn, gnu::cold]] void refuse(const std::string& name, const Parts&... cause) const {
        throw Error(detail::joined("\"", prefix_, name, "\" ", cause...));
    }

protected:
    /// `holder` is what errors call the other side from the file.
    StateArchive(bool loading, const char* holder) : loading_(loading), holder_(holder) {}
    ~StateArchive() = default;

    /// Saves `value`, or puts the saved tensor in it. If there is none, it is left alone and the load fails later.
    virtual void trade_key(const std::string& key, Tensor& value) = 0;
    virtual bool holds(const std::string& key) const = 0;
    virtual void note_spread(const std::string&, const char*, Spread) {}

private:
    [[gnu::cold]] Tensor trade(const std::string& name, Tensor value) {
        trade_key(prefix_ + name, value);
        return value;
    }

    REEL_ON_DEMAND [[noreturn]] void misfit(const std::string& name, const Tensor& saved, const Tensor& current) const {
        refuse(name, "is ", saved.dtype(), " ", saved.shape(), " in the file but ", current.dtype(), " ",
               current.shape(), " in the ", holder_, "; was it saved from another model?");
    }

    template <class T>
    [[gnu::cold]] void exchange_number(const std::string& name, T& value) {
        using Wide = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
        const auto saved = like(name, tensor(static_cast<Wide>(value))).template item<Wide>();
        if (std::is_integral_v<T> && static_cast<Wide>(static_cast<T>(saved)) != saved)
            refuse(name, "is ", saved, ", which its variable cannot hold");
        value = static_cast<T>(saved);
    }

    template <class List>
    [[gnu::cold]] void exchange_list(const std::string& name, List& list) {
        using T = List::value_type;
        using Element = std::conditional_t<std::is_same_v<T, char>, std::uint8_t, detail::Stored<T>>;
        const Tensor current = detail::copy_converted<Element>(list, std::ssize(list)), saved = trade(name, current);
        if (!loading_) return;
        if (saved.rank() != 1 || saved.dtype() != current.dtype()) misfit(name, saved, current);
        const auto elements = saved.to_vector<Element>();
        list.assign(elements.begin(), elements.end());
    }

    bool loading_;
    const char* holder_;
    std::string prefix_;
};

} // namespace reel
