// Draws the three panels of the plot as SVG.
#include "cli/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cli/json.hpp"
#include "cli/terminal.hpp"

namespace frond::cli {
namespace {

// These lengths are in pixels.
constexpr int panel = 400;
constexpr int margin = 24;
constexpr int top = 76;
constexpr std::array shades{"#b5d3ee", "#7fb0de", "#4a8ac8", "#2563a8", "#103f78"};

// Returns the index of the shade for a fraction between 0 and 1.
std::size_t shade_for(double fraction) { return std::min(std::size_t(fraction * shades.size()), shades.size() - 1); }

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : valid_utf8(printable(text)))
    result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  return result;
}

std::string framed_panel(int place, std::string_view heading, std::string_view caption, std::string_view drawing) {
  return fmt::format(R"svg(<g transform="translate({0} {1})">
<text y="-10" font-size="15">{2}</text>
{3}<rect width="{4}" height="{4}" fill="none" stroke="#999"/>
<text y="{5}" font-size="12" fill="#555">{6}</text>
</g>
)svg",
                     margin + place * (panel + margin), top, heading, drawing, panel, panel + 20, caption);
}

// The cell of each row or column, when they are laid out in this order.
std::vector<int> cells_of(const std::vector<std::int64_t>& order, int cells) {
  std::vector<int> cell(order.size());
  for (std::int64_t step = 0; step < std::ssize(order); ++step)
    cell[order[step]] = int(step * cells / std::ssize(order));
  return cell;
}

// Draws the pattern in the given orders, as a grid of cells that are shaded by the logarithm of their counts.
std::string draw_pattern(const Entries& a, const std::vector<std::int64_t>& rows,
                         const std::vector<std::int64_t>& columns) {
  const int cells = int(std::clamp<std::int64_t>(a.rows, 1, panel / 2));
  const std::vector<int> down = cells_of(rows, cells);
  const std::vector<int> across = cells_of(columns, cells);
  std::vector<std::int64_t> counts(std::size_t(cells) * cells);
  for (std::size_t k = 0; k < a.row.size(); ++k) {
    const Index i = a.row[k] - 1;
    const Index j = a.column[k] - 1;
    ++counts[down[i] * cells + across[j]];
    if (a.symmetry != Symmetry::general && i != j) ++counts[down[j] * cells + across[i]];
  }

  const double fullest = std::log1p(double(*std::max_element(counts.begin(), counts.end())));
  std::array<std::string, shades.size()> paths;
  for (int k = 0; k < cells * cells; ++k)
    if (counts[k] > 0)
      paths[shade_for(std::log1p(double(counts[k])) / fullest)] += fmt::format("M{} {}h1v1h-1z", k % cells, k / cells);
  std::string drawing =
      fmt::format("<g transform=\"scale({})\" shape-rendering=\"crispEdges\">\n", 1.0 * panel / cells);
  for (std::size_t s = 0; s < shades.size(); ++s)
    drawing += fmt::format("<path fill=\"{}\" d=\"{}\"/>\n", shades[s], paths[s]);
  return drawing + "</g>\n";
}

// The work of a front is the sum of the squares of the lengths of its columns.
double work_of(const Front& front) {
  const auto squares_to = [](double m) { return m * (m + 1) * (2 * m + 1) / 6; };
  return squares_to(double(front.rows)) - squares_to(double(front.rows - front.pivots));
}

// The part of a subtree's rectangle that is left for the children not yet drawn.
struct FreeArea {
  double x = 0;
  double y = 0;
  double width = 0;
  double work = 0;  // the total work of the children's subtrees
};

// Each front is a rectangle whose area is its work, with its children side by side below it.
std::string draw_tree(const std::vector<Front>& fronts) {
  const std::int64_t virtual_root = std::ssize(fronts);  // the parent of all roots
  const auto parent_of = [&](std::int64_t f) { return fronts[f].parent < 0 ? virtual_root : fronts[f].parent; };
  std::vector<FreeArea> below(virtual_root + 1);
  double largest = 1;
  for (std::int64_t f = 0; f < virtual_root; ++f) {
    below[parent_of(f)].work += below[f].work + work_of(fronts[f]);
    largest = std::max(largest, double(fronts[f].rows));
  }
  below[virtual_root].width = panel;

  std::string drawing = fmt::format("<rect width=\"{0}\" height=\"{0}\" fill=\"#e4e4e4\"/>\n", panel);
  for (std::int64_t f = virtual_root - 1; f >= 0; --f) {
    FreeArea& area = below[parent_of(f)];
    const double own = work_of(fronts[f]);
    const double subtree = own + below[f].work;
    if (subtree == 0) continue;
    const double width = area.width * subtree / area.work;
    const double height = (panel - area.y) * own / subtree;
    if (width >= 2 && height >= 2)
      drawing += fmt::format(
          "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\" stroke=\"#fff\" "
          "stroke-width=\".5\"><title>order {}, {} pivots, {:.2g}% of the work</title></rect>\n",
          area.x, area.y, width, height, shades[shade_for(double(fronts[f].rows) / largest)], fronts[f].rows,
          fronts[f].pivots, 100 * own / below[virtual_root].work);
    below[f] = {area.x, area.y + height, width, below[f].work};
    area.x += width;
  }
  return drawing;
}

}  // namespace

std::string plot(const std::string& title, const Entries& prepared, const Structure& structure) {
  std::vector<std::int64_t> natural(prepared.rows);
  std::iota(natural.begin(), natural.end(), 0);
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )svg"
      R"svg(font-family="sans-serif">
<rect width="{0}" height="{1}" fill="#fff"/>
<text x="{2}" y="32" font-size="18" font-weight="bold">{3}</text>
{4}{5}{6}</svg>
)svg",
      3 * panel + 4 * margin, top + panel + 40, margin, escaped(title),
      framed_panel(0, "As given", "Darker cells hold more entries.", draw_pattern(prepared, natural, natural)),
      framed_panel(1, "In the order of elimination", "Entries of A, without the fill.",
                   draw_pattern(prepared, structure.row_order, structure.column_order)),
      framed_panel(2, "Tree of fronts, with the root on top",
                   "Area is work. Darker fronts are larger; grey is many small ones.", draw_tree(structure.fronts)));
}

}  // namespace frond::cli
