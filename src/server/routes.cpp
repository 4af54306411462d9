#include "server/routes.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "server/failures.h"
#include "server/replies.h"
#include "server/static_files.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::server {
namespace {

constexpr const char* kJsonType = "application/json";
constexpr const char* kTextType = "text/plain; charset=utf-8";
constexpr double kLongestBudget = 7 * 24 * 3600;

/// A study's text need not be UTF-8.
std::string serialised(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Response reply(const Json& json, int status = 200) {
  return {status, kJsonType, serialised(json)};
}

int64_t read_integer(const std::string& what, std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    throw BadRequest(fmt::format("{} is a whole number, not `{}`", what, text));
  return value;
}

/// `names` are in the order of the enumeration.
template <typename Enumeration, typename Names>
Enumeration read_choice(const std::string& what, const std::string& word, const Names& names) {
  const std::vector<std::string> words(names.begin(), names.end());
  if (!contains(words, word))
    throw BadRequest(fmt::format("`{}` is {}, not `{}`", what, listing(words, "or"), word));
  return static_cast<Enumeration>(std::ranges::find(words, word) - words.begin());
}

template <typename Value>
std::optional<Value> optional_field(const Json& object, const std::string& name) {
  const auto field = object.find(name);
  if (field == object.end() || field->is_null()) return std::nullopt;
  try {
    return field->template get<Value>();
  } catch (const Json::exception&) {
    throw BadRequest(fmt::format("`{}` cannot be this {}", name, field->type_name()));
  }
}

template <typename Value>
Value required_field(const Json& object, const std::string& name) {
  std::optional<Value> value = optional_field<Value>(object, name);
  if (!value) throw BadRequest(fmt::format("`{}` is missing", name));
  return std::move(*value);
}

/// One request to the API.
struct ApiCall {
  Desk& desk;
  const Request& request;
  Json body;
  Id id = 0;  // in the path

  [[nodiscard]] std::string query(const std::string& name) const {
    return request.query.contains(name) ? request.query.at(name) : "";
  }
};

KernelForm form_in(const Json& body) {
  const auto text = [&](const char* name, const char* usual = "") {
    return optional_field<std::string>(body, name).value_or(usual);
  };
  return {text("name", "kernel"), text("domain"), text("instructions"),        text("types"),
          text("sizes"),          text("target"), text("precision", "default")};
}

Response done() {
  return reply(Json::object());
}

Response get_catalog(const ApiCall& call) {
  return reply(catalog_json(call.desk.preferences()));
}

Response get_changes(const ApiCall& call) {
  const std::string after = call.query("after");
  return reply(json_of(
      call.desk.changes(after.empty() ? std::nullopt : std::optional(read_integer("`after`", after)))));
}

Response check_kernel(const ApiCall& call) {
  return reply(json_of(check_form(form_in(call.body), call.desk.base_problem())));
}

Response open_kernel(const ApiCall& call) {
  call.desk.open(form_in(call.body));
  return reply(json_of(call.desk.changes(std::nullopt)));
}

Response get_variant(const ApiCall& call) {
  const VariantView view = call.desk.workbench()->view(call.id);
  call.desk.attend_to({call.id});
  return reply(json_of(view));
}

Response get_offers(const ApiCall& call) {
  std::optional<Place> place;
  if (!call.query("name").empty())
    place = {read_choice<Place::Kind>("kind", call.query("kind"), kPlaceKinds), call.query("name"),
             call.query("statement")};
  return reply({{"offers", json_of(call.desk.workbench()->offers(call.id, place))}});
}

/// The view comes first, since timing would compete with it.
Response reply_with_chain(Desk& desk, Workbench& workbench, const std::vector<Id>& chain) {
  const VariantView view = workbench.view(chain.back());
  desk.attend_to(chain);
  return reply({{"variants", variants_json(desk.nodes(chain))}, {"view", json_of(view)}});
}

Response post_steps(const ApiCall& call) {
  const std::shared_ptr<Workbench> workbench = call.desk.workbench();
  return reply_with_chain(call.desk, *workbench,
                          workbench->add_steps(call.id, required_field<std::string>(call.body, "steps")));
}

Response post_auto(const ApiCall& call) {
  const std::shared_ptr<Workbench> workbench = call.desk.workbench();
  return reply_with_chain(call.desk, *workbench, workbench->add_recipe());
}

Response check_steps(const ApiCall& call) {
  try {
    call.desk.workbench()->check_steps(call.id, required_field<std::string>(call.body, "steps"));
    return reply({{"refusal", nullptr}});
  } catch (const StepRefused& refused) {
    return reply({{"refusal", json_of(refused.refusal)}});
  }
}

Response relabel(const ApiCall& call) {
  call.desk.workbench()->relabel(
      call.id, {optional_field<std::string>(call.body, "name"), optional_field<bool>(call.body, "hidden"),
                optional_field<bool>(call.body, "deleted")});
  return done();
}

Response get_statistics(const ApiCall& call) {
  return {200, kJsonType, call.desk.workbench()->inspect(call.id, Errand::Kind::Statistics)};
}

Response get_accesses(const ApiCall& call) {
  return {200, kJsonType, call.desk.workbench()->inspect(call.id, Errand::Kind::Accesses)};
}

Response post_profile(const ApiCall& call) {
  return {200, kJsonType, call.desk.workbench()->profile(call.id)};
}

Response get_export(const ApiCall& call) {
  const auto kind =
      read_choice<ExportKind>("as", call.query("as"), std::array{"source", "schedule", "python"});
  const ExportedFile file = call.desk.workbench()->export_as(call.id, kind);
  // Through JSON, which replaces what is not UTF-8; Python would refuse that even in a comment.
  return {200,
          kTextType,
          Json::parse(serialised(file.text)).get<std::string>(),
          {{"Content-Disposition", fmt::format("attachment; filename=\"{}\"", file.name)}}};
}

Response start_measuring(const ApiCall& call) {
  call.desk.measure_again(optional_field<std::vector<Id>>(call.body, "variants"));
  return done();
}

Response stop_measuring(const ApiCall& call) {
  call.desk.workbench()->stop_measuring();
  return done();
}

Response start_tuner(const ApiCall& call) {
  tune::TuneRequest request{
      .budget = required_field<double>(call.body, "budget"),
      .strategy = read_choice<tune::Strategy>("strategy", required_field<std::string>(call.body, "strategy"),
                                              tune::kStrategyNames),
      .start = required_field<Id>(call.body, "start")};
  if (request.budget <= 0 || request.budget > kLongestBudget)
    throw BadRequest("a budget is more than 0 s, and at most a week");
  if (needs_model(request.strategy)) {
    tune::ModelOptions& model = request.model.emplace(call.desk.preferences().model);
    if (const auto given = call.body.find("model"); given != call.body.end()) {
      model.name = required_field<std::string>(*given, "name");
      model.endpoint = required_field<std::string>(*given, "endpoint");
    }
    if (model.name.empty()) throw BadRequest("this strategy needs a model's name and endpoint");
  }
  call.desk.workbench()->start_tuning(std::move(request));
  return done();
}

Response stop_tuner(const ApiCall& call) {
  call.desk.workbench()->stop_tuning();
  return done();
}

const std::map<std::string, Response (*)(const ApiCall&)>& api_routes() {
  static const std::map<std::string, Response (*)(const ApiCall&)> routes{
      {"GET api/catalog", get_catalog},
      {"GET api/changes", get_changes},
      {"POST api/kernel/check", check_kernel},
      {"POST api/kernel", open_kernel},
      {"GET api/variants/:id", get_variant},
      {"GET api/variants/:id/offers", get_offers},
      {"POST api/variants/:id/steps", post_steps},
      {"POST api/variants/:id/check", check_steps},
      {"POST api/auto", post_auto},
      {"POST api/variants/:id", relabel},
      {"GET api/variants/:id/statistics", get_statistics},
      {"GET api/variants/:id/accesses", get_accesses},
      {"POST api/variants/:id/profile", post_profile},
      {"GET api/variants/:id/export", get_export},
      {"POST api/measure", start_measuring},
      {"POST api/measure/stop", stop_measuring},
      {"POST api/tuner/start", start_tuner},
      {"POST api/tuner/stop", stop_tuner},
  };
  return routes;
}

Json body_of(const Request& request) {
  constexpr int kDeepest = 8;
  if (request.body.empty()) return Json::object();
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth < kDeepest;
  };
  Json body = Json::parse(request.body, limit_depth, false);
  if (!body.is_object()) throw BadRequest("the body is not a JSON object");
  return body;
}

Response call_api(Desk& desk, const Request& request, std::string path) {
  constexpr std::string_view kVariants = "api/variants/";
  Id id = 0;
  if (path.starts_with(kVariants)) {
    const size_t length = std::min(path.find('/', kVariants.size()), path.size()) - kVariants.size();
    id = read_integer("a variant's id", path.substr(kVariants.size(), length));
    path.replace(kVariants.size(), length, ":id");
  }
  const auto route = api_routes().find(request.method + " " + path);
  if (route == api_routes().end())
    throw NotFound(fmt::format("there is no route {} {}", request.method, path));
  return route->second({desk, request, body_of(request), id});
}

}  // namespace

std::optional<Response> Routes::gate(const Request& request) const {
  if (const std::optional<std::string> objection = guard_.objection(request)) {
    const bool is_for_api = request.path.find("/api/") != std::string::npos;
    return is_for_api ? apology(403, *objection) : Response{403, kTextType, *objection + "\n"};
  }
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  if (request.method != "POST") return apology(405, "the methods are GET and POST");
  if (request.is_encoded) return apology(411, "a body is sent as it is, with its length");
  // Which no form on another site can send.
  if (!request.content_type.starts_with(kJsonType)) return apology(415, "a body is sent as application/json");
  return std::nullopt;
}

Response Routes::answer(const Request& request) const {
  // Without the last slash, the page's relative addresses would lose the token.
  if (request.path.size() < root().size()) return {308, kTextType, "", {{"Location", root()}}};
  const std::string path = request.path.substr(root().size());
  try {
    return path.starts_with("api/") ? call_api(desk_, request, path)
                                    : page_file(path.empty() ? "index.html" : path, page_folder_);
  } catch (const BadRequest& error) {
    return apology(400, error.what());
  } catch (const NotFound& error) {
    return apology(404, error.what());
  } catch (const Conflict& error) {
    return apology(409, error.what());
  } catch (const FormRefused& error) {
    return reply({{"error", error.what()}, {"mistakes", json_of(error.mistakes)}}, 422);
  } catch (const StepRefused& error) {
    return reply({{"error", error.what()}, {"refusal", json_of(error.refusal)}}, 422);
  } catch (const Error& error) {
    return apology(422, error.what());
  } catch (const std::exception& error) {
    return apology(500, error.what());
  }
}

Response Routes::apology(int status, const std::string& reason) {
  return reply({{"error", reason}}, status);
}

}  // namespace tw::server
