// The backward pass of one layer of an LSTM or a GRU. The steps leave the gates' gradients in one matrix, and each
// gradient of a weight or of the input is then a single product with it.
#pragma once

#include <reel/cpu/recurrent.hpp>
#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class Maths, class T>
struct RecurrentBackward : RecurrentDirection<T> {
    const RecurrentArrays& gradients;

    const int64_t d_width = Maths::gradient_parts * this->hidden, d_step = spread_step(d_width);
    const Scratch<T> memory{this->row_count * d_step};
    /// The gradients of the gates' products with the input and with h, which may be the same.
    const Matrix<T> d_of_x{memory.data(), this->row_count, this->width, d_step, 1};
    const Matrix<T> d_of_h{memory.data() + d_width - this->width, this->row_count, this->width, d_step, 1};

    /// `d_x` takes the gradient of the input, in the plan's rows, or that of the table.
    void run(T* d_x) const {
        using namespace detail;
        {
            const RecurrentWeights<T> weights(this->plan, this->weight(this->values, hidden_weight), nullptr);
            this->plan.for_groups([&](int64_t group) { run_group(group, weights); });
        }
        const auto product = [](const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b) {
            run_product<T>({c, a, b, {}, &arithmetic_of<T>});
        };
        const auto wanted = [&](RecurrentWeight which) { return this->weight(gradients, which); };
        if (wanted(hidden_weight).data) product(wanted(hidden_weight), d_of_h.transposed(), this->h);
        const MergedRows<T>& x = this->x;
        const int64_t room = x.most_merged(this->width);
        const Scratch<T> sums(room * d_step);
        const Matrix<T> of_kept =
            x.merged() ? x.sum_by_place({sums.data(), room, this->width, d_step, 1}, d_of_x) : d_of_x;
        if (wanted(input_weight).data) product(wanted(input_weight), of_kept.transposed(), x.kept());
        if (gradients.x) {
            const bool of_table = this->values.tokens;
            const Matrix<T> table = of_table ? this->dense(d_x, gradients.x->shape[0], x.all().cols) : Matrix<T>{};
            const Scratch<T> picked(table.rows * table.cols);
            const Matrix<T>& sources = of_table ? of_kept : d_of_x;
            const Matrix<T> found = this->dense(of_table ? picked.data() : d_x, sources.rows, x.all().cols);
            product(found, sources, this->weight(this->values, input_weight));
            if (of_table) x.put_back(table, found);
        }
        T *const first_bias = wanted(input_bias).data, *const second_bias = wanted(hidden_bias).data;
        if (first_bias) sum_rows(first_bias, of_kept);
        if (second_bias && first_bias && d_of_h.data == d_of_x.data)
            copy_run(second_bias, first_bias, this->width);
        else if (second_bias)
            sum_rows(second_bias, d_of_h);
    }

private:
    /// For each sequence of a group: the gradient of h in two parts, and that of c.
    struct Carried {
        T *d_h, *through_weights, *d_c;
    };
    static void sum_rows(T* to, const Matrix<T>& m) {
        const auto row_at = [&](T* data) { return View(m.cols, dtype_of<T>, reinterpret_cast<std::byte*>(data)); };
        reduce(reduction_in<Sum, Itself>(T{}), row_at(to), row_at(m.data).restrided({m.rows, m.cols}, {m.row_step, 1}),
               1);
    }

    void run_group(int64_t group, const RecurrentWeights<T>& weights) const {
        const Range places = this->plan.places(group);
        const int64_t hidden = this->hidden, count = places.size();
        const Scratch<T> states(3 * count * hidden);
        const Carried carried{states.data(), &states[count * hidden], &states[2 * count * hidden]};
        const auto [d_h, through_weights, d_c] = carried;
        this->load_states(through_weights, nullptr, group);
        this->load_states(d_h, gradients.last[0], group);
        this->load_states(d_c, gradients.last[1], group);
        // Each round finishes d_h from the step after its own, so the round for step -1 does only that.
        for (int64_t step = this->layer.steps - 1; step >= -1; --step) {
            const Range later = this->plan.rows(group, step + 1);
            const Matrix<T> sums = this->dense(through_weights, later.size(), hidden);
            const Range rows = step < 0 ? Range{0, 0} : this->plan.rows(group, step);
            const Span needed[] = {this->span_of(this->gates, rows), this->span_of(d_of_x, rows),
                                   this->span_of(this->c, rows),
                                   this->span_of(this->h, Maths::has_c ? Range{0, 0} : rows)};
            this->run_step(
                weights, rows.size(),
                [&](int part) { weights.multiply(sums, rows_of(d_of_h, later), part, step + 1, needed); },
                [&](Range own, Range units) {
                    if (own.size() > 0) update(group, step, carried, own, units);
                });
        }
        for (int64_t i = 0; i < count; ++i) {
            const int64_t sequence = this->plan.sequence_at(places.begin + i);
            add_runs(this->state(gradients.initial[0], sequence), d_h + i * hidden, through_weights + i * hidden,
                     hidden);
            if (Maths::has_c) copy_run(this->state(gradients.initial[1], sequence), d_c + i * hidden, hidden);
        }
    }

    [[gnu::noinline]] void update(int64_t group, int64_t step, Carried carried, Range own, Range units) const {
        using V = Lanes<T>;
        const FlushDenormals flush; // a gradient that vanishes over many steps would pass through them
        const int64_t hidden = this->hidden, first_row = this->plan.rows(group, step).begin;
        const int64_t first_place = this->plan.places(group).begin;
        for (int64_t i = own.begin; i < own.end; ++i) {
            const int64_t row = first_row + i;
            const T *const gates = this->gates.at(row, 0), *const h = this->h.at(row, 0), *const c = this->c.at(row, 0);
            const T* const d_y = this->output(gradients.y, this->plan.sequence_at(first_place + i), step);
            T *const d_gates = d_of_x.at(row, 0), *const d_h_at = carried.d_h + i * hidden,
                     *const d_c_at = carried.d_c + i * hidden;
            const T* const through_weights = carried.through_weights + i * hidden;
            for (int64_t unit = units.begin; unit < units.end; unit += V::size) {
                const int64_t left = units.end - unit;
                V gate[Maths::gates], d[Maths::gradient_parts];
#pragma GCC unroll 4
                for (int g = 0; g < Maths::gates; ++g) gate[g] = V::load(gates + g * hidden + unit, left);
                V d_h =
                    V::load(d_h_at + unit, left) + V::load(through_weights + unit, left) + V::load(d_y + unit, left);
                V d_c = V::load(d_c_at + unit, left);
                Maths::backward(gate, V::load(h + unit, left), V::load(c + unit, left), d_h, d_c, d);
#pragma GCC unroll 6
                for (int g = 0; g < Maths::gradient_parts; ++g) d[g].store(d_gates + g * hidden + unit, left);
                d_h.store(d_h_at + unit, left);
                if (Maths::has_c) d_c.store(d_c_at + unit, left);
            }
        }
    }
};

/// From the gradients of y and of the last states, writes those of the initial states and any others that are wanted.
/// That of x is dense.
template <class Maths>
void recurrent_backward(const RecurrentLayer& layer, const RecurrentArrays& values, const RecurrentArrays& gradients,
                        const View& reserve) {
    detail::with_floating_type(reserve.dtype, [&]<class T>(T) {
        const RecurrentPlan<T> plan(layer);
        const int64_t inputs = layer.inputs, x_size = !gradients.x    ? 0
                                                      : values.tokens ? gradients.x->numel
                                                                      : plan.row_count() * inputs;
        const Scratch<T> x_rows(layer.directions * x_size);
        plan.for_directions([&](int direction) {
            RecurrentBackward<Maths, T>{{plan, values, reserve.as<T>(), direction}, gradients}.run(x_rows.data() +
                                                                                                   direction * x_size);
        });
        if (!gradients.x) return;
        if (values.tokens) {
            T* const table = gradients.x->as<T>();
            return layer.directions == 1 ? copy_run(table, x_rows.data(), x_size)
                                         : add_runs(table, x_rows.data(), &x_rows[x_size], x_size);
        }
        if (layer.lengths) fill_zeros(View(gradients.x->numel, reserve.dtype, gradients.x->data));
        plan.for_rows(*gradients.x, 0, [&](int64_t row, T* to) { copy_run(to, &x_rows[row * inputs], inputs); });
        if (layer.directions == 1) return;
        plan.for_rows(*gradients.x, 1,
                      [&](int64_t row, T* to) { add_runs(to, to, &x_rows[x_size + row * inputs], inputs); });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
