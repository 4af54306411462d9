// The JSON of the API's replies, as web/src/api.ts has it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "server/desk.h"

namespace tw::server {

using Json = nlohmann::json;

Json catalog_json(const Preferences& preferences);
Json json_of(const std::vector<Mistake>& mistakes);
Json json_of(const FormCheck& check);
Json json_of(const Changes& changes);
/// Of `changes`, the variants alone.
Json variants_json(const Changes& changes);
Json json_of(const VariantView& view);
Json json_of(const Menu& menu);
Json json_of(const Refusal& refusal);

}  // namespace tw::server
