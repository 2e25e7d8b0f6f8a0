#pragma once

// The whole interface. Every failure is a std::exception whose message is fit to show.

#include <sparsedist/model.hpp>
#include <sparsedist/pipeline.hpp>
#include <sparsedist/version.hpp>
#include <sparsedist/world.hpp>
