// A C++ plug-in whose strings are allocated by its own code and freed by the runtime's, and the
// other way round.
#include <sstream>
#include <string>
#include <vector>

extern "C" bool plugin_uses_strings() {
    std::ostringstream stream;
    for (int line = 0; line < 100; line++)
        stream << "line " << line;
    std::string text = stream.str();
    text.append(900, 'x');
    const std::vector<std::string> copies(9, text);
    return copies.back().size() == 1590;
}

extern "C" int *plugin_new() {
    return new int[50];
}
