// Runs a saved graph, of which it knows nothing: run-saved GRAPH INPUTS OUTPUTS, the last two in safetensors.
#include <reel/reel.hpp>

int main(int count, char** arguments) try {
    using namespace reel;
    if (count != 4) return 2;
    const Graph graph = io::load_graph(arguments[1]);
    const std::map<std::string, Tensor> given = io::read_safetensors(arguments[2]);
    std::vector<Tensor> inputs;
    for (const Graph::Port& port : graph.inputs()) inputs.push_back(given.at(port.name));
    std::map<std::string, Tensor> named;
    for (const Tensor& output : graph(inputs)) named[graph.outputs()[named.size()].name] = output;
    io::write_safetensors(arguments[3], named);
    io::save(arguments[1], graph);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
