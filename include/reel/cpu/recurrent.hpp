// The forward pass of one layer of an LSTM or a GRU. The input meets its weights in one product for all steps. Each
// step then multiplies h by packed weights, and applies the gates while the sums are in the cache.
#pragma once

#include <reel/cpu/merged_rows.hpp>
#include <reel/cpu/recurrent_cells.hpp>
#include <reel/cpu/recurrent_weights.hpp>
#include <reel/cpu/selection_loop.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Without a backward pass to come, the states of two steps take turns.
inline int64_t state_row_count(const RecurrentLayer& layer, int64_t rows) {
    return layer.saves ? rows : 2 * layer.batch;
}

/// The elements that the forward pass of one direction works in, and leaves for the backward pass.
inline int64_t direction_reserve(const RecurrentLayer& layer, int64_t rows) {
    const int64_t of_input = MergedRows<float>::elements_for(rows, layer.inputs);
    return round_up(rows * layer.gate_width() + 2 * state_row_count(layer, rows) * layer.hidden + of_input, 16);
}

inline int64_t recurrent_reserve(const RecurrentLayer& layer) {
    int64_t rows = 0;
    for (int64_t sequence = 0; sequence < layer.batch; ++sequence) rows += layer.length_of(sequence);
    return layer.directions * direction_reserve(layer, rows);
}

/// One direction of a layer, as both passes see it.
template <class T>
struct RecurrentDirection {
    const RecurrentPlan<T>& plan;
    const RecurrentArrays& values;
    T* const reserve;
    const int direction;

    const RecurrentLayer& layer = plan.layer;
    const int64_t hidden = layer.hidden, width = layer.gate_width(), row_count = plan.row_count();
    const int64_t y_width = layer.directions * hidden, y_size = layer.steps * y_width;
    const int64_t y_strides[2] = {layer.batch_major ? y_width : layer.batch * y_width,
                                  layer.batch_major ? y_size : y_width};
    /// For each of the plan's rows: the gates, h before the step, c before it or what a GRU keeps in its place, and x.
    const Matrix<T> gates = dense(reserve + direction * direction_reserve(layer, row_count), row_count, width);
    const Matrix<T> h = dense(gates.at(row_count, 0), state_row_count(layer, row_count), hidden);
    const Matrix<T> c = dense(h.at(h.rows, 0), h.rows, hidden);
    const MergedRows<T> x{c.at(c.rows, 0), row_count, layer.inputs};

    static Matrix<T> dense(T* data, int64_t rows, int64_t cols) { return {data, rows, cols, cols, 1}; }

    /// Of `values` or of their gradients. A bias is a row that repeats.
    Matrix<T> weight(const RecurrentArrays& arrays, detail::RecurrentWeight which) const {
        T* const data = reinterpret_cast<T*>(arrays.weights[direction][which]);
        if (which >= detail::input_bias) return {data, row_count, width, 0, 1};
        return dense(data, width, which == detail::input_weight ? layer.inputs : hidden);
    }
    T* state(std::byte* states, int64_t sequence) const {
        return reinterpret_cast<T*>(states) + (direction * layer.batch + sequence) * hidden;
    }
    T* output(std::byte* y, int64_t sequence, int64_t step) const {
        return reinterpret_cast<T*>(y) + plan.offset(sequence, step, direction, y_strides) + direction * hidden;
    }

    /// Gives the first rows of `to` the group's states; absent ones are zero.
    void load_states(T* to, std::byte* states, int64_t group) const {
        const Range places = plan.places(group);
        for (int64_t place = places.begin; place < places.end; ++place, to += hidden)
            states ? copy_run(to, state(states, plan.sequence_at(place)), hidden) : void(std::fill_n(to, hidden, 0));
    }
    /// The memory of those rows.
    static Span span_of(const Matrix<T>& m, Range rows) { return {m.at(rows.begin, 0), m.at(rows.end, 0)}; }

    /// One step: `product(part)`, and then `update(rows, units)` on those of the step's `count` rows and the part's
    /// units. Without packed weights there is one part, and each of the two forks for itself.
    void run_step(const RecurrentWeights<T>& weights, int64_t count, const auto& product, const auto& update) const {
        run_parts(plan.unit_parts, [&](int part) {
            product(part);
            parallel_for(count, plan.packs ? count : grain_elements / width,
                         [&](Range rows) { update(rows, weights.units(part)); });
        });
    }
};

template <class Maths, class T>
struct RecurrentForward : RecurrentDirection<T> {
    void run() const {
        const RecurrentArrays& values = this->values;
        const MergedRows<T>& x = this->x;
        values.tokens ? look_up_rows() : merge_rows();
        const Scratch<T> memory(x.most_merged(this->width) * this->width);
        const Matrix<T> of_x = x.merged() ? this->dense(memory.data(), x.kept().rows, this->width) : this->gates;
        run_product<T>({of_x, x.kept(), this->weight(values, detail::input_weight).transposed(),
                        this->weight(values, detail::input_bias), &arithmetic_of<T>});
        const RecurrentWeights<T> weights(this->plan, this->weight(values, detail::hidden_weight).transposed(),
                                          this->weight(values, detail::hidden_bias).data);
        this->plan.for_groups([&](int64_t group) { run_group(group, weights, of_x); });
    }

private:
    void merge_rows() const {
        this->plan.for_rows(*this->values.x, this->direction,
                            [to = this->x.all()](int64_t row, T* from) { copy_run(to.at(row, 0), from, to.cols); });
        this->x.merge(this->width);
    }

    void look_up_rows() const {
        const Matrix<T> table = matrix_of<T>(*this->values.x);
        const IndexRange range{"embedding", table.rows, false};
        this->plan.template for_rows<int64_t>(
            *this->values.tokens, this->direction,
            [&](int64_t row, const int64_t* token) { this->x.pick(row, range.position(*token)); });
        this->x.look_up(table);
    }

    Range state_rows(int64_t group, int64_t step) const {
        const Range rows = this->plan.rows(group, step);
        const int64_t first =
            this->layer.saves ? rows.begin : step % 2 * this->layer.batch + this->plan.places(group).begin;
        return {first, first + rows.size()};
    }

    void run_group(int64_t group, const RecurrentWeights<T>& weights, const Matrix<T>& of_x) const {
        const Range first = state_rows(group, 0);
        this->load_states(this->h.at(first.begin, 0), this->values.initial[0], group);
        if (Maths::has_c) this->load_states(this->c.at(first.begin, 0), this->values.initial[1], group);
        const int64_t sums_step = this->plan.packs ? spread_step(this->width) : this->width;
        const Scratch<T> memory(first.size() * sums_step);
        for (int64_t step = 0; this->plan.rows(group, step).size() > 0; ++step) {
            const Range rows = this->plan.rows(group, step), now = state_rows(group, step),
                        next = state_rows(group, step + 1);
            const Matrix<T> sums{memory.data(), rows.size(), this->width, sums_step, 1};
            const bool uses_gates = this->layer.saves || !this->x.merged();
            const Span needed[] = {this->span_of(this->gates, uses_gates ? rows : Range{0, 0}),
                                   this->span_of(this->h, next), this->span_of(this->c, Maths::has_c ? next : now)};
            this->run_step(
                weights, rows.size(),
                [&](int part) { weights.multiply(sums, rows_of(this->h, now), part, step, needed); },
                [&](Range own, Range units) { update(group, step, of_x, sums, own, units); });
        }
    }

    [[gnu::noinline]] void update(int64_t group, int64_t step, const Matrix<T>& of_x, const Matrix<T>& sums, Range own,
                                  Range units) const {
        using V = Lanes<T>;
        const Range rows = this->plan.rows(group, step), now = state_rows(group, step),
                    next = state_rows(group, step + 1);
        const bool saves = this->layer.saves;
        const int64_t hidden = this->hidden, first_place = this->plan.places(group).begin;
        for (int64_t i = own.begin; i < own.end; ++i) {
            const int64_t sequence = this->plan.sequence_at(first_place + i), row = rows.begin + i;
            const auto after = [&](const Matrix<T>& states, int which) {
                return i < next.size() ? states.at(next.begin + i, 0) : this->state(this->values.last[which], sequence);
            };
            T *const gates = this->gates.at(row, 0), *const y = this->output(this->values.y, sequence, step);
            T *const h_after = after(this->h, 0), *const c_before = this->c.at(now.begin + i, 0);
            T* const c_after = Maths::has_c ? after(this->c, 1) : c_before;
            const T *const h_before = this->h.at(now.begin + i, 0), *const products = sums.at(i, 0);
            const T* const projected = of_x.at(this->x.place_of(row), 0);
            for (int64_t unit = units.begin; unit < units.end; unit += V::size) {
                const int64_t left = units.end - unit;
                V gate[Maths::gates], of_h[Maths::gates];
#pragma GCC unroll 4
                for (int g = 0; g < Maths::gates; ++g) {
                    gate[g] = V::load(projected + g * hidden + unit, left);
                    of_h[g] = V::load(products + g * hidden + unit, left);
                }
                V h = V::load(h_before + unit, left), c = Maths::has_c ? V::load(c_before + unit, left) : V(0);
                Maths::forward(gate, of_h, h, c);
#pragma GCC unroll 4
                for (int g = 0; g < Maths::gates; ++g)
                    if (saves) gate[g].store(gates + g * hidden + unit, left);
                c.store(c_after + unit, left);
                h.store(h_after + unit, left);
            }
            for (int64_t unit = units.begin; unit < units.end; unit += V::size) {
                const int64_t left = units.end - unit;
                const V h = Maths::output(V::load(h_after + unit, left), V::load(c_after + unit, left));
                h.store(h_after + unit, left);
                h.store(y + unit, left);
            }
        }
    }
};

/// Writes y, which is zero past each sequence's length, the last states and the reserve.
template <class Maths>
void recurrent_forward(const RecurrentLayer& layer, const RecurrentArrays& values, const View& reserve) {
    detail::with_floating_type(reserve.dtype, [&]<class T>(T) {
        const RecurrentPlan<T> plan(layer);
        if (layer.lengths) fill_zeros(View(layer.output_numel(), reserve.dtype, values.y));
        plan.for_directions(
            [&](int direction) { RecurrentForward<Maths, T>{{plan, values, reserve.as<T>(), direction}}.run(); });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
