// Package farm holds the farm's benchmarks and its long chaos run. Each runs once:
//
//	go test ./bench/farm -bench Gap   -benchtime 1x   # the gap between trials
//	go test ./bench/farm -bench Fleet -benchtime 1x   # 200 workers, 100,000 trials
//	go test ./bench/farm -bench Chaos -benchtime 1x   # -seed N replays its faults
package farm
