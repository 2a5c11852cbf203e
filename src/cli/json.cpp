// Writes JSON with nlohmann's library, keeping the fields in their order.
#include "cli/json.hpp"

#include <nlohmann/json.hpp>

namespace frond::cli {

using Json = nlohmann::ordered_json;

std::string valid_utf8(const std::string& text) {
  return Json::parse(Json(text).dump(-1, ' ', true, Json::error_handler_t::replace));
}

std::string to_json(const Record& record) {
  Json object = Json::object();
  for (const Field& field : record) std::visit([&](const auto& value) { object[field.name] = value; }, field.value);
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace frond::cli
