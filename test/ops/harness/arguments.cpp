#include "arguments.hpp"

#include <cmath>
#include <sstream>

namespace reel::testing {
namespace {

struct PythonWriter {
    std::ostream& out;

    void operator()(std::monostate) const { out << "None"; }
    void operator()(bool value) const { out << (value ? "True" : "False"); }
    void operator()(int64_t value) const { out << value; }
    void operator()(double value) const { out << "float('" << value << "')"; }
    void operator()(DType dtype) const { out << "torch." << python_name(dtype); }
    void operator()(const std::string& text) const { out << '\'' << text << '\''; }
    void operator()(const Integers& values) const {
        out << '[';
        for (size_t i = 0; i < values.size(); ++i) out << (i ? ", " : "") << values[i];
        out << ']';
    }
};

} // namespace

Arguments::Arguments(const Sample& sample) : sample_(sample) {
    for (const Input& input : sample.inputs) tensors.push_back(input.tensor());
}

const Value& Arguments::value(Name name) const {
    const auto found = sample_.values.find(name);
    if (found == sample_.values.end()) throw std::logic_error(std::string("the sampler gave no value called ") + name);
    return found->second;
}

template <class T>
const T& Arguments::get(Name name) const {
    if (const T* found = std::get_if<T>(&value(name))) return *found;
    throw std::logic_error(std::string("the sampler gave another type to ") + name);
}

const Tensor* Arguments::find(Name name) const {
    for (size_t i = 0; i < tensors.size(); ++i)
        if (sample_.inputs[i].name == name) return &tensors[i];
    return nullptr;
}

const Tensor& Arguments::operator[](Name name) const {
    static const Tensor undefined;
    if (const Tensor* found = find(name)) return *found;
    get<std::monostate>(name);
    return undefined;
}

Operand Arguments::operand(Name name) const {
    if (const Tensor* found = find(name)) return {*found};
    return {scalar(name)};
}

Tensors Arguments::list(Name name) const {
    Tensors result;
    for (size_t i = 0; i < tensors.size(); ++i)
        if (sample_.inputs[i].name == name) result.push_back(tensors[i]);
    return result;
}

bool Arguments::has(Name name) const { return find(name) || !std::holds_alternative<std::monostate>(value(name)); }
bool Arguments::flag(Name name) const { return get<bool>(name); }
int64_t Arguments::integer(Name name) const { return get<int64_t>(name); }
double Arguments::real(Name name) const { return scalar(name).real(); }
const Integers& Arguments::integers(Name name) const { return get<Integers>(name); }
DType Arguments::dtype(Name name) const { return get<DType>(name); }
const std::string& Arguments::text(Name name) const { return get<std::string>(name); }

Scalar Arguments::scalar(Name name) const {
    if (std::holds_alternative<bool>(value(name))) return flag(name);
    if (std::holds_alternative<int64_t>(value(name))) return integer(name);
    return get<double>(name);
}

std::string python_keywords(const Sample& sample) {
    std::ostringstream text;
    text.precision(17);
    const char* separator = "";
    for (const auto& [name, value] : sample.values) {
        text << std::exchange(separator, ", ") << name << '=';
        std::visit(PythonWriter{text}, value);
    }
    return text.str();
}

const char* python_name(DType dtype) {
    constexpr const char* names[] = {"bool", "uint8", "int32", "int64", "float32", "float64"};
    return names[static_cast<int>(dtype)];
}

} // namespace reel::testing
