#!/bin/sh
# Writes the logs in this folder by running the portable workloads. The expected
# figures in the tests belong to one run, and must be renewed with the logs.
# The jdk8 logs and those in recorded/ are of trouble/Trouble.java; "everything" is
# every -XX:+Print flag that adds to a GC log. Those in trouble/ are renewed by
# go test -tags slow -run TestPlantedTroubles -update.
#
#   generate.sh JAVA...    the java of each JDK, 11 or later
set -eu
cd "$(dirname "$0")"
peers=../../runtimes/peers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
splay="splay $work/times size 2500 steps 8000 depth 5 seed 1 threads 1 rounds 1 verify 0 requests 8000"

javac --release 11 -nowarn -d "$work" $peers/java/*.java
for java in "$@"; do
	version=$("$java" -version 2>&1 | sed -n 's/.*version "\([0-9]*\).*/\1/p')
	for collector in Serial Parallel G1 Z Shenandoah; do
		name=$(echo "jdk$version-$collector" | tr A-Z a-z)
		heap=32m
		[ "$name" != jdk11-z ] || heap=128m # It does not start in less.
		flags="-XX:+UnlockExperimentalVMOptions -XX:+Use${collector}GC -Xms$heap -Xmx$heap -XX:ActiveProcessorCount=2"
		"$java" $flags -version 2>/dev/null || continue
		"$java" $flags '-Xlog:gc*,safepoint' -cp "$work" Peer $splay </dev/null | gzip -9n >"$name.log.gz"
	done
done

go build -o "$work/peer" $peers/golang
GODEBUG=gctrace=1 GOMAXPROCS=2 "$work/peer" $splay </dev/null 2>&1 | gzip -9n >go.log.gz
mcs -optimize+ -unsafe -warn:0 -out:"$work/peer.exe" $peers/csharp/*.cs
MONO_LOG_LEVEL=debug MONO_LOG_MASK=gc mono "$work/peer.exe" $splay </dev/null | gzip -9n >mono.log.gz
