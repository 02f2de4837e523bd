#include "package.hpp"

#include "console.hpp"
#include "ranks.hpp"

#include <reel/io/atomic_file.hpp>

#include <openssl/evp.h>
#ifdef REEL_CURL
#include <curl/curl.h>
#endif

#include <filesystem>

namespace reel::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view hex_digits = "0123456789abcdef";

class Sha256 {
public:
    Sha256() {
        if (!state_ || !EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr)) throw Error("OpenSSL has no SHA-256");
    }

    Sha256& add(std::string_view bytes) {
        EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size());
        return *this;
    }

    std::string finish() {
        unsigned char digest[32];
        EVP_DigestFinal_ex(state_.get(), digest, nullptr);
        std::string text;
        for (const unsigned char byte : digest) text.append({hex_digits[byte >> 4], hex_digits[byte & 15]});
        return text;
    }

private:
    std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

std::string checksum_of(const std::string& path) {
    const detail::InputFile file({"checksum", path.c_str()});
    std::string block(1 << 20, '\0');
    Sha256 hash;
    for (int64_t at = 0; at < file.size(); at += std::ssize(block)) {
        block.resize(std::min(std::ssize(block), file.size() - at));
        file.read(at, block.data(), std::ssize(block));
        hash.add(block);
    }
    return hash.finish();
}

/// In lower case; empty if there is none.
std::string wanted_checksum(const Node& node) {
    std::string text = node.text_or("");
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (node.given() && (text.size() != 64 || text.find_first_not_of(hex_digits) != std::string::npos))
        node.fail("must be the 64 hexadecimal digits of a SHA-256, or null, but is ", node.shown());
    return text;
}

fs::path place_of(const Node& package) {
    const std::string name = remote_name(package);
    if (package["path"].given()) {
        const fs::path path = package["path"].as_path();
        const bool is_file = exists(path) ? !is_directory(path)
                                          : path.filename() == name || (path.has_extension() &&
                                                                        path.extension() == fs::path(name).extension());
        return name.empty() || is_file ? path : path / name;
    }
    if (name.empty()) package.fail("needs a `path` or a `url`");
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const fs::path root = cache && *cache ? cache : Node(std::string("~/.cache")).in_place_of(package).as_path();
    return root / "reel" / Sha256().add(package["url"].as_text()).finish().substr(0, 16) / name;
}

#ifdef REEL_CURL
/// Writes what `url` holds, and gives its checksum.
std::string download(const Node& url, detail::AtomicFile& file) {
    constexpr long patience_seconds = 30, most_redirects = 10;
    const std::string address = url.as_text();
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
    if (!curl) url.fail("libcurl cannot start");
    struct Transfer {
        detail::AtomicFile& file;
        Sha256 hash = {};
        Progress progress{"Downloading", -1};
        int64_t bytes = 0;
        std::exception_ptr failure = {};
    } transfer{file};
    const curl_write_callback receive = [](char* bytes, size_t, size_t count, void* state) -> size_t {
        auto& to = *static_cast<Transfer*>(state);
        try {
            to.file.write(bytes, static_cast<int64_t>(count));
            to.hash.add({bytes, count});
            to.progress.show(to.bytes += static_cast<int64_t>(count), "bytes");
            return count;
        } catch (...) {
            to.failure = std::current_exception();
            return 0;
        }
    };
    char cause[CURL_ERROR_SIZE] = {};
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl.get(), option, value); };
    set(CURLOPT_URL, address.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "reel/" REEL_VERSION);
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, most_redirects);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_CONNECTTIMEOUT, patience_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, patience_seconds);
    set(CURLOPT_ERRORBUFFER, +cause);
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, &transfer);
    const CURLcode result = curl_easy_perform(curl.get());
    if (transfer.failure) std::rethrow_exception(transfer.failure);
    if (result != CURLE_OK) url.fail("cannot download ", address, ": ", *cause ? +cause : curl_easy_strerror(result));
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status != 200) url.fail("cannot download ", address, ": the server answered with status ", status);
    return transfer.hash.finish();
}
#else
std::string download(const Node& url, detail::AtomicFile&) {
    url.fail("this reel was built without libcurl; download ", url.as_text(), " and give its `path`");
}
#endif

std::string fetch(const Node& package) {
    const Node url = package["url"], checksum = package["checksum"];
    const std::string wanted = wanted_checksum(checksum);
    const fs::path place = place_of(package);
    std::string path = place;
    if (is_directory(place)) package["path"].fail(path, " is a folder; name a file in it");
    const bool present = exists(place);
    if (present) {
        const std::string found = wanted.empty() ? "" : checksum_of(path);
        if (found == wanted) return path;
        const std::string cause = joined(path, " has the SHA-256 ", found, ", not ", wanted);
        if (!url.given()) checksum.fail(cause);
        warn(checksum.message(cause + "; downloading it again"));
    }
    if (!url.given()) package["path"].fail("there is no file ", path);

    info(url.message(joined("downloading ", url.as_text(), " to ", path)));
    if (place.has_parent_path()) create_directories(place.parent_path());
    detail::AtomicFile file({"download", path.c_str()});
    const std::string found = download(url, file);
    if (!wanted.empty() && found != wanted)
        checksum.fail(url.as_text(), " has the SHA-256 ", found, ", not ", wanted, "; it was not kept");
    if (present) {
        // It may be other data under the same name, and the only copy.
        std::string kept = path + ".old";
        while (fs::exists(kept)) kept += ".old";
        fs::rename(place, kept);
        warn("the file that failed the checksum is now ", kept);
    }
    file.commit();
    return path;
}

} // namespace

Node package_of(const Node& node, Names others, const Names& lacking) {
    if (!node.given()) node.fail("is missing; it needs a `path` or a `url`");
    Node package = node;
    if (node.is_text()) {
        package = Node::map().in_place_of(node);
        package.set("path", node);
    }
    others.insert(others.end(), {"path", "url", "checksum"});
    package.allow_keys(others, lacking);
    return package;
}

std::string remote_name(const Node& package) {
    const Node url = package["url"];
    if (!url.given()) return {};
    const std::string address = url.as_text(), resource = address.substr(0, address.find_first_of("?#"));
    if (!address.starts_with("http://") && !address.starts_with("https://"))
        url.fail("must begin with http:// or https://, but is ", url.shown(), "; a file on this machine is a `path`");
    const std::string name = resource.substr(resource.rfind('/') + 1);
    return name.empty() || name == "." || name == ".." ? "download" : name;
}

std::string fetched(const Node& package) {
    std::string path;
    host_by_host([&] { path = package.blame([&] { return fetch(package); }); });
    return path;
}

} // namespace reel::cli
