// The format of a study's file.
#pragma once

#include "store/database.h"

namespace tw::store {

/// It rises only for a change that older programs would misread. They ignore new tables and new columns.
constexpr int64_t kFormatVersion = 1;

/// Gives an empty database the tables. Throws an Error, and leaves the file as it is, if it holds something
/// else or a newer format.
void prepare_schema(Database& database);

/// A study gets the table of notes with its first note.
bool has_notes(Database& database);
void prepare_notes(Database& database);

}  // namespace tw::store
