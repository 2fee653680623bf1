package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
)

// targetRadius is how far from a point, in each direction, the pointer still finds it.
const targetRadius vg.Length = 8

// targets returns the area in which the pointer finds each point: the part of a
// square around it that is nearer to it than to any other. Areas do not overlap, so
// no point can lead to its neighbour's cell.
func targets(points []vg.Point) []vg.Path {
	sites := separated(points)
	order := make([]int, len(sites))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(sites[a].X, sites[b].X) })
	areas := make([]vg.Path, len(sites))
	for at, i := range order {
		const r = targetRadius
		corners := []vg.Point{{X: -r, Y: -r}, {X: r, Y: -r}, {X: r, Y: r}, {X: -r, Y: r}}
		for _, step := range []int{-1, 1} {
			for next := at + step; next >= 0 && next < len(order); next += step {
				other := sites[order[next]].Sub(sites[i])
				if math.Abs(float64(other.X)) > 3*float64(r) {
					break
				}
				corners = nearer(corners, other)
			}
		}
		for j := range corners {
			corners[j] = corners[j].Add(sites[i])
		}
		areas[i] = polygon(corners...)
	}
	return areas
}

// separated moves points that coincide onto a tiny circle, so that each gets a
// slice of their square.
func separated(points []vg.Point) []vg.Point {
	sharing, seen := map[vg.Point]float64{}, map[vg.Point]float64{}
	for _, p := range points {
		sharing[p]++
	}
	sites := slices.Clone(points)
	for i, p := range points {
		if sharing[p] > 1 {
			sin, cos := math.Sincos(2 * math.Pi * seen[p] / sharing[p])
			sites[i] = p.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(0.01))
			seen[p]++
		}
	}
	return sites
}

// nearer returns the part of a convex polygon that is nearer to the origin than to other.
func nearer(corners []vg.Point, other vg.Point) []vg.Point {
	beyond := func(p vg.Point) vg.Length { return (p.X-other.X/2)*other.X + (p.Y-other.Y/2)*other.Y }
	if !slices.ContainsFunc(corners, func(p vg.Point) bool { return beyond(p) > 0 }) {
		return corners
	}
	var kept []vg.Point
	for i, from := range corners {
		to := corners[(i+1)%len(corners)]
		a, b := beyond(from), beyond(to)
		if a <= 0 {
			kept = append(kept, from)
		}
		if (a <= 0) != (b <= 0) {
			kept = append(kept, from.Add(to.Sub(from).Scale(a/(a-b))))
		}
	}
	return kept
}
