package tables

const (
	PageRecords     = pageRecords
	ChunkBytes      = chunkBytes
	ChunksPerCommit = chunksPerCommit
)

func (d *DB) OpenTransactions() int { return d.db.Stats().OpenTxN }
