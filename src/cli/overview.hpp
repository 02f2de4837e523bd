// The text of `reel data`: a table of the sources, their classes, and some samples.
#pragma once

#include "commands.hpp"
#include "profile.hpp"

#include <reel/data/images.hpp>
#include <reel/data/picture.hpp>

#include <deque>
#include <sstream>

namespace reel::cli {

class Overview {
public:
    explicit Overview(const DataOptions& options) : options_(options) {}

    /// By source, for those that have any.
    std::map<std::string, Names> classes;
    int64_t samples = 0;

    /// Arrays that need not have samples in common.
    void add_arrays(const data::Features& arrays, bool batched = true) {
        for (const std::string& name : arrays.names()) {
            const Tensor x = arrays[name];
            const auto [place, is_new] = places_.try_emplace(name, profiles_.size());
            if (is_new) profiles_.push_back({name, x.dtype(), x.shape(), classes[name]});
            Profile& profile = profiles_[place->second];
            for (int axis = batched; axis < std::min(x.rank(), profile.shape.rank()); ++axis)
                if (profile.shape[axis] != x.size(axis)) profile.shape[axis] = -1;
            profile.add(x, batched && x.rank() > 0);
        }
    }

    void add_batch(const data::Features& batch) {
        add_arrays(batch);
        const Names names = batch.names();
        const int64_t size = batch[names[0]].size(0), wanted = options_.samples;
        for (int64_t i = wanted < 0 ? std::max<int64_t>(size + wanted, 0) : 0; i < size && wants(samples + i); ++i) {
            data::Features sample;
            for (const std::string& name : names) sample.set(name, select(batch[name], 0, i));
            keep(samples + i, sample);
        }
        samples += size;
    }

    /// Has the table show the shapes of all the batches together.
    void join_batches() {
        for (Profile& profile : profiles_) profile.shape[0] = samples;
    }

    void add_sample(const data::Features& sample) {
        add_arrays(sample, false);
        if (wants(samples)) keep(samples, sample);
        ++samples;
    }

    void print_table(std::ostream& out, const char* shape_title) const {
        // What follows the table needs its share of the screen.
        const size_t limit = options_.full ? SIZE_MAX : kept_.empty() ? 40 : 20;
        std::vector<Names> rows = {{"source", "type", shape_title, "min", "mean", "max", ""}};
        for (size_t i = 0; i < std::min(profiles_.size(), limit); ++i) rows.push_back(profiles_[i].row());
        std::vector<size_t> widths(rows[0].size());
        for (const Names& row : rows)
            for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
        for (const Names& row : rows) {
            std::string line;
            for (size_t i = 0; i < row.size(); ++i) line.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
            out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
        }
        if (profiles_.size() > limit) out << "and " << profiles_.size() - limit << " more; --full lists them\n";
        const char* gap = "\n";
        for (size_t i = 0; i < std::min(profiles_.size(), limit); ++i)
            if (const Names counts = profiles_[i].class_counts(); !counts.empty())
                out << std::exchange(gap, "") << printable(profiles_[i].name) << " has "
                    << counted(std::ssize(counts), "class", "es") << "  " << abridged(counts, 140) << '\n';
    }

    void print_samples(std::ostream& out) const {
        for (const auto& [number, sample] : kept_) {
            out << "\nsample " << number + 1 << '\n';
            const Names names = sample.names();
            // Pictures come last, so that they cannot push anything off the screen.
            std::ostringstream pictures;
            for (const std::string& name : names) {
                const Profile& profile = profiles_[places_.at(name)];
                const Tensor image = image_in(sample[name], profile);
                std::ostream& to = image.defined() ? pictures : out;
                to << "  " << printable(name) << ": ";
                if (!image.defined()) {
                    to << value_text(sample[name], profile) << '\n';
                    continue;
                }
                to << tuple_of(image.shape()) << ", from " << number_text(amin(image).item<double>()) << " to "
                   << number_text(amax(image).item<double>()) << '\n';
                detail::Picture<>::of(image)->draw(to, has_colour(STDOUT_FILENO));
                if (options_.full) to << rows_text(image);
            }
            out << pictures.str();
        }
    }

    /// The first image of each sample, side by side in rows, each stretched over the range of a byte.
    void write_png(const std::string& path) const {
        std::vector<Tensor> images;
        for (const auto& [number, sample] : kept_)
            for (const std::string& name : sample.names()) {
                Tensor x = image_in(sample[name], profiles_[places_.at(name)]);
                if (!x.defined()) continue;
                if (x.rank() == 2)
                    x = unsqueeze(x, 0);
                else if (x.size(0) > 4)
                    x = permute(x, {2, 0, 1});
                if (x.dtype() != u8) {
                    x = x.to(f32) - amin(x).to(f32);
                    x = clamp(x / clamp(amax(x), 1e-30, INFINITY) * 255 + 0.5, 0, 255).to(u8);
                }
                const image::LayoutOptions first{image::Layout::channels_first};
                if (!images.empty() && x.shape() != images[0].shape())
                    x = image::resize(x, images[0].size(1), images[0].size(2), {.layout = first.layout});
                images.push_back(x);
                break;
            }
        if (images.empty()) throw Error("--png: the samples that are shown have no image");
        const int64_t across = std::min<int64_t>(std::ssize(images), 8);
        while (images.size() % across != 0) images.push_back(zeros(images[0].shape(), u8));
        std::vector<Tensor> rows;
        for (auto at = images.begin(); at != images.end(); at += across)
            rows.push_back(cat(std::vector<Tensor>(at, at + across), 2));
        io::write_png(path, cat(rows, 1), {image::Layout::channels_first});
    }

private:
    bool wants(int64_t number) const { return options_.samples < 0 || number < options_.samples; }

    void keep(int64_t number, const data::Features& sample) {
        kept_.emplace_back(number, sample);
        if (options_.samples < 0 && std::ssize(kept_) + options_.samples > 0) kept_.pop_front();
    }

    /// Undefined unless `x` is an image, or the bytes of a PNG or JPEG file.
    static Tensor image_in(Tensor x, const Profile& profile) {
        if (x.dtype() == u8 && x.rank() == 1) {
            const std::string bytes = data::text_of(x);
            if (bytes.starts_with("\x89PNG") || bytes.starts_with("\xFF\xD8\xFF"))
                x = permute(image::decode(x), {1, 2, 0});
        }
        if (is_half(x.dtype()) || x.dtype() == boolean) x = x.to(f32);
        return profile.classes.empty() && x.numel() > 0 && detail::Picture<>::of(x) ? x : Tensor();
    }

    std::string abridged(const Names& entries, size_t width, const char* separator = ", ") const {
        std::string line;
        for (size_t i = 0; i < entries.size(); ++i) {
            if (!options_.full && i > 0 && line.size() + entries[i].size() > width)
                return joined(line, " and ", entries.size() - i, " more");
            line.append(i ? separator : "").append(entries[i]);
        }
        return line;
    }

    static Names texts_of_values(const Tensor& x) {
        Names texts;
        if (is_floating(x.dtype()))
            for (const double value : x.to_vector<double>()) texts.push_back(number_text(value));
        else
            for (const int64_t value : x.to_vector<int64_t>()) texts.push_back(std::to_string(value));
        return texts;
    }

    static std::string rows_text(const Tensor& x) {
        std::string text;
        for (int64_t i = 0; i < x.size(0); ++i) text += "    " + listed(texts_of_values(select(x, 0, i))) + '\n';
        return text;
    }

    std::string value_text(const Tensor& x, const Profile& profile) const {
        if (profile.is_text) return '"' + printable(data::text_of(x), options_.full ? INT32_MAX : 80) + '"';
        std::string text = abridged(texts_of_values(x), 80);
        if (x.rank() > 0) text = '[' + text + ']';
        if (profile.classes.empty() || x.numel() == 0) return text;
        const bool one_hot = is_floating(x.dtype()) && x.rank() > 0 && x.size(-1) == std::ssize(profile.classes);
        const Tensor numbers = one_hot ? argmax(x, -1) - (amax(x, -1) == 0).to(i64) : x;
        Names names;
        for (const int64_t number : numbers.to_vector<int64_t>())
            names.push_back(one_hot && number < 0 ? "_" : profile.class_name(number));
        const bool letters = std::ranges::all_of(
            profile.classes, [](const std::string& name) { return characters_of(name).size() == 1; });
        return names.size() == 1 ? joined(text, ", class ", names[0])
                                 : joined(tuple_of(x.shape()), ' ', abridged(names, 80, letters ? "" : " "));
    }

    const DataOptions& options_;
    std::vector<Profile> profiles_;
    std::map<std::string, size_t> places_;
    std::deque<std::pair<int64_t, data::Features>> kept_;
};

} // namespace reel::cli
