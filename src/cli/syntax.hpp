// Jinja's expressions as trees. inja's own syntax has no subscripts or conditions, and reads `n-1` as one name.
#pragma once

#include "limits.hpp"
#include "node.hpp"

#include <algorithm>
#include <utility>

namespace reel::cli {

struct Term {
    /// An operator, a filter or a function; or "if", "=" for a value, "$" for a name, "[]" for a subscript, "[,]" for a
    /// list or "{:}" for a map.
    std::string operation;
    std::vector<Term> operands = {};
    Node value = {};
};

class ExpressionParser {
public:
    /// `text` begins after the opening braces.
    explicit ExpressionParser(std::string_view text) : rest_(text), length_(text.size()) {}

    /// Reads up to and including the closing braces.
    Term parse() {
        Term term = expression();
        expect("}}");
        return term;
    }
    std::string_view rest() const { return rest_; }

private:
    static bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || (c & 0x80); }
    static Term literal(Node::Scalar value) { return {"=", {}, Node(std::move(value))}; }

    bool at(std::string_view token) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        if (std::cmp_greater(length_ - rest_.size(), limits::expression_bytes))
            throw Error(joined("an expression has more than ", limits::expression_bytes, " characters"));
        if (!rest_.starts_with(token)) return false;
        return token.empty() || !in_word(token.back()) || rest_.size() == token.size() || !in_word(rest_[token.size()]);
    }
    bool take(std::string_view token) {
        const bool found = at(token);
        if (found) rest_.remove_prefix(token.size());
        return found;
    }
    void expect(std::string_view token) {
        if (!take(token)) stuck(joined('`', token, '`'));
    }
    [[noreturn]] void stuck(const std::string& wanted) const {
        throw Error(
            joined("expected ", wanted, rest_.empty() ? " at the end" : joined(" at `", rest_.substr(0, 20), '`')));
    }
    std::string take_first(size_t count) {
        std::string text(rest_.substr(0, count));
        rest_.remove_prefix(text.size());
        return text;
    }
    std::string word() {
        if (at("") && (rest_.empty() || !in_word(rest_[0]))) stuck("a name or a value");
        return take_first(std::ranges::find_if_not(rest_, in_word) - rest_.begin());
    }

    Term expression() {
        if (++depth_ > limits::nesting) throw Error(joined("brackets are nested more than ", limits::nesting, " deep"));
        Term term = binary(0);
        if (take("if")) {
            Term condition = binary(0);
            term = {"if", {std::move(condition), std::move(term), take("else") ? expression() : literal({})}};
        }
        --depth_;
        return term;
    }

    Term binary(size_t level) {
        static const std::vector<Names> levels = {
            {"or"},     {"and"}, {"==", "!=", "<=", ">=", "<", ">", "in", "not in"},
            {"+", "-"}, {"~"},   {"*", "//", "/", "%"},
            {"**"}};
        constexpr size_t comparisons = 2;
        if (level == levels.size()) return filtered();
        if (level == comparisons && take("not")) return {"not", {binary(level)}};
        Term term = binary(level + 1);
        for (int count = 0;; ++count) {
            const auto found = std::ranges::find_if(levels[level], [&](const std::string& sign) { return take(sign); });
            if (found == levels[level].end()) return term;
            if (level == comparisons && count > 0) throw Error("comparisons cannot be chained; join them with `and`");
            std::vector<Term> operands(2);
            operands[0] = std::move(term);
            operands[1] = binary(level + 1);
            term = {*found, std::move(operands)};
        }
    }

    Term filtered() {
        Term term = take("-") ? Term{"-", {literal(int64_t()), subscripted()}} : subscripted();
        while (true) {
            if (take("|")) {
                term = {word(), {std::move(term)}};
                if (take("(")) term = with_operands(std::move(term), ")");
            } else if (take("is")) {
                const bool negated = take("not");
                term = {"is " + word(), {std::move(term)}};
                if (negated) term = {"not", {std::move(term)}};
            } else {
                return term;
            }
        }
    }

    Term subscripted() {
        Term term = primary();
        while (true) {
            if (take(".")) {
                term = {"[]", {std::move(term), literal(word())}};
            } else if (take("[")) {
                term = {"[]", {std::move(term), expression()}};
                expect("]");
            } else {
                return term;
            }
        }
    }

    Term primary() {
        if (take("(")) {
            Term term = expression();
            if (take(",")) return with_operands({"[,]", {std::move(term)}}, ")");
            expect(")");
            return term;
        }
        if (take("[")) return with_operands({"[,]"}, "]");
        if (take("{")) return with_operands({"{:}"}, "}");
        if (at("'") || at("\"")) {
            const size_t end = rest_.find(rest_[0], 1);
            if (end == std::string::npos) stuck("a closing quote for the text");
            return literal(take_first(end + 1).substr(1, end - 1));
        }
        std::string name = word();
        if (name[0] >= '0' && name[0] <= '9') return number(std::move(name));
        if (name == "true" || name == "True" || name == "false" || name == "False") return literal(name.size() == 4);
        if (name == "none" || name == "None") return literal({});
        if (!take("(")) return {"$", {}, Node(name)};
        return with_operands({name}, ")");
    }

    Term number(std::string digits) {
        if (rest_.starts_with('.') && take(".")) digits += '.' + word();
        if ((digits.back() | 32) == 'e' && (at("-") || at("+"))) {
            digits += take_first(1);
            digits += word();
        }
        const Node value = number_in(digits);
        if (!value.given()) throw Error(joined('`', digits, "` is no number that fits 64 bits"));
        return {"=", {}, value};
    }

    Term with_operands(Term term, std::string_view end) {
        while (!take(end)) {
            term.operands.push_back(expression());
            if (term.operation == "{:}") {
                expect(":");
                term.operands.push_back(expression());
            }
            if (!at(end) && !take(",")) stuck(joined("`,` or `", end, '`'));
        }
        return term;
    }

    std::string_view rest_;
    size_t length_;
    int depth_ = 0;
};

} // namespace reel::cli
