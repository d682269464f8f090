package hosted

import (
	"crypto/rand"
	"encoding/base64"
	"uuid"

	"github.com/a2agate/a2agate/shared/identity"
)

// Task and conversation ids are UUIDs, which some clients insist on. A
// conversation's id is that of its first task but for the variant digit, so that
// task's head can stand as the record of who owns it.
const (
	idLength      = 36
	variantAt     = 19
	taskVariant   = '8'
	threadVariant = '9'
)

func formatID(u uuid.UUID) string {
	id, _ := u.AppendText(make([]byte, 0, idLength)) // never fails
	id[14], id[variantAt] = '8', taskVariant
	return string(id)
}

func randomID() string { return formatID(uuid.NewV4()) }

// messageTask is the id of the task that a message starts. Being derived, it
// makes storing the task and claiming the messageId one write.
func messageTask(agent string, owner identity.Owner, messageID string) string {
	if owner == identity.AnonymousOwner {
		return randomID()
	}
	sum := identity.Digest(agent, string(owner), messageID)
	return formatID(uuid.UUID(sum[:]))
}

func isID(id string, variant byte) bool { return len(id) == idLength && id[variantAt] == variant }

func withVariant(id string, variant byte) string {
	return id[:variantAt] + string(variant) + id[variantAt+1:]
}

// nonce tells apart things of one task: its writes, runs, pages and blobs.
func nonce() string {
	var b [9]byte
	_, _ = rand.Read(b[:]) // never fails
	return base64.RawURLEncoding.EncodeToString(b[:])
}
