// What macros cannot do to turn HIP into C++. It works on preprocessed text, and
// keeps every token on its line.
//
//   __shared__ T a[8];            static thread_local T a[8];
//   extern __shared__ T a[];      T (&a)[] = hipsim::DynamicShared{};
//   __global__ void f(...) {...}  void f(...) {...} and its hipsim::Kernel
class Rewriter {
 public:
  explicit Rewriter(const string &text) {
    for (size_t at = 0; at < text.size();) {
      size_t start = skipSpace(text, at), end = tokenEnd(text, start);
      tokens.push_back({text.substr(at, start - at), text.substr(start, end - start)});
      at = end;
    }
  }

  string rewrite() {
    int depth = 0;
    for (size_t i = 0; i < tokens.size(); i++) {
      // Namespaces are never inside the braces that count.
      if (is(i, "{") && (depth > 0 || !opensNamespace(i))) depth++;
      if (is(i, "}") && depth > 0) depth--;
      if (is(i, "__shared__")) rewriteShared(i, depth > 0);
      if (is(i, "__global__")) rewriteKernel(i);
    }
    string text;
    for (Token &token : tokens) text += token.space + token.text + token.after;
    return text;
  }

 private:
  struct Token {
    string space, text, after = "";
  };
  vector<Token> tokens;

  // Line markers and pragmas count as space.
  static size_t skipSpace(const string &text, size_t at) {
    while (at < text.size() && (isspace(text[at]) || text[at] == '#')) {
      at = text[at] == '#' ? std::min(text.find('\n', at), text.size()) : at + 1;
    }
    return at;
  }

  static size_t tokenEnd(const string &text, size_t at) {
    if (at == text.size()) return at;
    char first = text[at++];
    auto inWord = [&](char c) { return isalnum(c) || c == '_' || (c == '\'' && isdigit(first)); };
    if (first == '"' || first == '\'') {
      while (at < text.size() && text[at] != first) at += text[at] == '\\' ? 2 : 1;
      return std::min(at + 1, text.size());
    }
    while (inWord(first) && inWord(text[at])) at++;
    return at;
  }

  bool is(size_t i, const char *text) const { return i < tokens.size() && tokens[i].text == text; }

  // Whether the brace is that of a namespace or of extern "C".
  bool opensNamespace(size_t brace) const {
    for (size_t i = declarationStart(brace); i < brace; i++) {
      if (is(i, "namespace")) return true;
    }
    return is(brace - 2, "extern");
  }

  size_t closing(size_t i, const char *open, const char *close) const {
    for (int depth = 0; i < tokens.size() - 1; i++) {
      if ((depth += is(i, open) - is(i, close)) == 0) break;
    }
    return i;
  }

  size_t declarationStart(size_t i) const {
    while (i > 0 && !is(i - 1, ";") && !is(i - 1, "{") && !is(i - 1, "}")) i--;
    return i;
  }

  // take removes some tokens, and returns their text.
  string take(size_t first, size_t last) {
    string text;
    for (size_t i = first; i <= last; i++) {
      text += (tokens[i].space.empty() ? "" : " ") + tokens[i].text;
      tokens[i].text.clear();
    }
    return text;
  }

  void rewriteShared(size_t keyword, bool inFunction) {
    bool dynamic = false;
    size_t start = declarationStart(keyword), end = start;
    for (; end < tokens.size() - 1 && !is(end, ";"); end++) {
      dynamic |= is(end, "extern");
      if (is(end, "extern") || is(end, "static") || is(end, "__shared__")) take(end, end);
      if (is(end, "alignas")) tokens[end].text = "__attribute__((aligned", tokens[closing(end + 1, "(", ")")].after = "))";
    }
    if (!dynamic) {
      tokens[keyword].text = "static thread_local";
      return;
    }
    size_t name = keyword;
    while (name < end && !is(name + 1, "[")) name++;
    if (inFunction) {
      tokens[name].text = "(&" + tokens[name].text + ")";
      tokens[end].text = " = hipsim::DynamicShared{};";
    } else {
      string variable = tokens[name].text;
      tokens[name].text = "hipsim_element_" + variable;
      tokens[keyword].text = "typedef";
      take(name + 1, std::min(name + 2, end));
      tokens[end].after = " hipsim::DynamicArray<" + tokens[name].text + "> " + variable + ";";
    }
  }

  void rewriteKernel(size_t keyword) {
    take(keyword, keyword);
    string name, bounds = "()";
    bool generic = false;
    size_t i = declarationStart(keyword);
    for (; i < tokens.size() && !is(i, "{") && !is(i, ";"); i++) {
      generic |= is(i, "template");
      if (!is(i + 1, "(")) continue;
      size_t last = closing(i + 1, "(", ")");
      if (is(i, "__launch_bounds__")) {
        take(i, i);
        bounds = take(i + 1, last);
      } else if (!is(i, "__attribute__")) {
        name = tokens[i].text;
      }
      i = last;
    }
    if (generic || !is(i, "{")) return;
    string entry = "hipsim::Entry<" + name + ">";
    tokens[closing(i, "{", "}")].after = " extern \"C\" __attribute__((visibility(\"default\"))) const hipsim::Kernel hipsim_kernel_" +
        name + " = {" + entry + "::call, " + entry + "::sizes, hipsim::firstBound" + bounds + "};";
  }
};
