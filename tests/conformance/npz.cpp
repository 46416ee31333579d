// NumPy's .npz files: a zip archive of .npy arrays.
#include <zlib.h>

#include <cstring>

#include "conformance/shared.h"

namespace circlet {
namespace {

template <class T>
size_t field_at(const Bytes& bytes, size_t position) {
  T value;
  std::memcpy(&value, bytes.slice(position, sizeof value).data(), sizeof value);
  return value;
}

Bytes inflated(const Bytes& packed, size_t size) {
  std::vector<uint8_t> bytes(size);
  z_stream stream{.next_in = const_cast<uint8_t*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = bytes.data(),
                  .avail_out = static_cast<uInt>(size)};
  inflateInit2(&stream, -MAX_WBITS);
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  require(status == Z_STREAM_END, "a member of the archive is damaged");
  return Bytes(std::move(bytes));
}

// The header is like {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
Tensor parse_npy(const Bytes& file) {
  const std::string header(file.slice(10, field_at<uint16_t>(file, 8)).text());
  require(header.contains("'fortran_order': False"), "an array is not in C order");
  const size_t descr = header.find("'descr': '") + 11;
  const std::map<char, std::string> families{{'f', "float"}, {'i', "int"}, {'u', "uint"}};
  const std::string element =
      header[descr] == 'b' ? "bool"
                           : families.at(header[descr]) + std::to_string(8 * (header[descr + 1] - '0'));

  Shape shape;
  std::istringstream sizes(header.substr(header.find('(') + 1));
  for (int size = 0; sizes >> size; sizes.ignore()) shape.push_back(size);
  return Tensor{{element_named(element).value(), shape},
                Bytes::copy_of(file.span().subspan(10 + header.size()))}
      .checked();
}

}  // namespace

// Field positions are those of the zip specification (APPNOTE.TXT, 4.3.7, 4.3.12 and 4.3.16).
std::map<std::string, Tensor> read_npz(std::string_view relative) {
  const Bytes file = read_file(shared_path(relative));
  const size_t end = file.text().rfind("PK\5\6");
  std::map<std::string, Tensor> arrays;
  for (size_t entry = field_at<uint32_t>(file, end + 16); file.text().substr(entry).starts_with("PK\1\2");) {
    const std::string_view name = file.slice(entry + 46, field_at<uint16_t>(file, entry + 28)).text();
    const size_t local = field_at<uint32_t>(file, entry + 42);
    const size_t start =
        local + 30 + field_at<uint16_t>(file, local + 26) + field_at<uint16_t>(file, local + 28);
    const Bytes stored = file.slice(start, field_at<uint32_t>(file, entry + 20));
    const bool is_deflated = field_at<uint16_t>(file, entry + 10) == Z_DEFLATED;
    arrays[std::string(name.substr(0, name.rfind(".npy")))] =
        parse_npy(is_deflated ? inflated(stored, field_at<uint32_t>(file, entry + 24)) : stored);
    entry += 46 + name.size() + field_at<uint16_t>(file, entry + 30) + field_at<uint16_t>(file, entry + 32);
  }
  return arrays;
}

std::vector<Tensor> read_numbered(std::string_view relative, std::string_view prefix) {
  const std::map<std::string, Tensor> arrays = read_npz(relative);
  std::vector<Tensor> numbered;
  while (arrays.contains(formatted("{}{}", prefix, numbered.size())))
    numbered.push_back(arrays.at(formatted("{}{}", prefix, numbered.size())));
  return numbered;
}

}  // namespace circlet
