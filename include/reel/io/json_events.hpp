// JSON as a stream of events, on nlohmann_json's lexer. The whole of that library would add an eighth to the build of
// every header-only program.
#pragma once

#if __has_include(<nlohmann/detail/input/lexer.hpp>)
#include <nlohmann/detail/input/lexer.hpp>
#else
#include <nlohmann/json.hpp> // its single-file release
#endif

#include <cstdint>
#include <string>

namespace reel::detail {

/// Calls the handler for each value, key and bracket. The handler bounds the nesting, by throwing.
template <class Handler>
class JsonEvents {
public:
    static void read(const std::string& text, Handler& handler) {
        JsonEvents events(text, handler);
        events.value();
        events.expect(Token::end_of_input);
    }

private:
    struct Types {
        using number_integer_t = std::int64_t;
        using number_unsigned_t = std::uint64_t;
        using number_float_t = double;
        using string_t = std::string;
    };
    using Lexer = nlohmann::detail::lexer<Types, nlohmann::detail::iterator_input_adapter<const char*>>;
    using Token = typename Lexer::token_type;

    JsonEvents(const std::string& text, Handler& handler)
        : lexer_({text.data(), text.data() + text.size()}), token_(lexer_.scan()), handler_(handler) {}

    [[noreturn]] void refuse() const { handler_.parse_error(lexer_.get_position().chars_read_total); }

    bool accept(Token wanted) {
        if (token_ != wanted) return false;
        token_ = lexer_.scan();
        return true;
    }
    void expect(Token wanted) {
        if (!accept(wanted)) refuse();
    }

    void items(Token end, bool have_keys) {
        for (bool first = true; !accept(end); first = false) {
            if (!first) expect(Token::value_separator);
            if (have_keys) {
                if (token_ == Token::value_string) handler_.key(lexer_.get_string());
                expect(Token::value_string);
                expect(Token::name_separator);
            }
            value();
        }
    }

    void value() {
        if (accept(Token::begin_object))
            return handler_.start_object(), items(Token::end_object, true), handler_.end_object();
        if (accept(Token::begin_array))
            return handler_.start_array(), items(Token::end_array, false), handler_.end_array();
        switch (token_) {
        case Token::value_string: handler_.string(lexer_.get_string()); break;
        case Token::value_unsigned: handler_.whole_number(lexer_.get_number_unsigned()); break;
        case Token::literal_null: handler_.null(); break;
        case Token::value_integer:
        case Token::value_float:
        case Token::literal_true:
        case Token::literal_false: handler_.other(lexer_.get_token_string()); break;
        default: refuse();
        }
        token_ = lexer_.scan();
    }

    Lexer lexer_;
    Token token_;
    Handler& handler_;
};

} // namespace reel::detail
