package a2a

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"math"
)

var (
	callShape     = newShape("jsonrpc id method params")
	responseShape = newShape("jsonrpc id result error")
	errorShape    = newShape("code message data")
	pushListShape = newShape("configs nextPageToken")
)

// ParseRPC reads a JSON-RPC request into req, which then refers to body. An
// empty req.Version is settled by the method's name. After an error, req still
// holds what is needed to answer.
func (req *Request) ParseRPC(body []byte) *Error {
	if err := checkBody(body); err != nil {
		return err
	}
	r := newReader(body, req.Version)
	defer r.release()
	if r.dec.PeekKind() != '{' {
		kind := r.value().Kind()
		if kind == '[' {
			return Errorf(InvalidRequest, "Batches are not supported: send one request at a time")
		}
		return cmp.Or(r.end(), Errorf(InvalidRequest, "A request must be a JSON object"))
	}

	var (
		protocol                 string
		p                        *params
		methodError, paramsError *Error
	)
	for name := range r.object(callShape, nil) {
		switch name {
		case "jsonrpc":
			protocol = r.string()
		case "id":
			if id := r.value(); (id.Kind() == '"' || id.Kind() == '0') && len(id) <= MaxIDBytes+2 {
				req.RPCID = id
			}
		case "method":
			req.Method = r.string()
			methodError = req.resolveMethod()
		case "params":
			if req.Op == Other { // or not known yet
				req.Params = r.value()
			} else {
				r.request = req.Version
				p, paramsError = r.params(), r.skipRest()
			}
		}
	}
	switch err := r.end(); {
	case err != nil && err.Code == InvalidParams:
		return Errorf(InvalidRequest, "%s", err.Message)
	case err != nil:
		req.RPCID = nil
		return err
	case protocol != "2.0":
		return Errorf(InvalidRequest, `jsonrpc: must be "2.0"`)
	case req.Method == "":
		return Errorf(InvalidRequest, "method: is required")
	case req.RPCID == nil:
		return Errorf(InvalidRequest, "id: must be a number, or a string of up to %d bytes", MaxIDBytes)
	case methodError != nil || req.Op == Other:
		return methodError
	case req.Params != nil: // They came before the method.
		p, paramsError = parseParams(req.Params, req.Version)
		req.Params = nil
	case p == nil:
		p = new(params)
	}
	if paramsError != nil {
		return paramsError
	}
	return req.take(p)
}

func checkBody(body []byte) *Error {
	if bytes.HasPrefix(body, []byte("\xef\xbb\xbf")) {
		return Errorf(ParseError, "Invalid JSON: it starts with a byte order mark; save it as UTF-8 without one")
	}
	switch tooDeep, tooWide := outgrows(body, maxDepth); {
	case tooDeep:
		return Errorf(InvalidRequest, "The request is nested more than %d deep", maxDepth)
	case tooWide:
		return Errorf(InvalidRequest, "The request has an object of more than %d members; send it as an array or a file", MaxItems)
	}
	return nil
}

func parseParams(text []byte, version Version) (*params, *Error) {
	r := newReader(text, version)
	defer r.release()
	return r.params(), r.end()
}

// skipRest takes a failure out of the parameters and moves past them, as the id
// to answer with may come later.
func (r *reader) skipRest() *Error {
	failure := r.err
	if failure == nil || failure.Code == ParseError {
		return nil
	}
	for r.err = nil; r.err == nil && r.dec.StackDepth() > 1; {
		r.token()
	}
	return failure
}

func (req *Request) resolveMethod() *Error {
	for _, version := range []Version{V1, V03} {
		for op := range methods {
			if req.Method != Op(op).Method(version) || req.Method == "" {
				continue
			}
			if req.Version != "" && req.Version != version {
				return Errorf(MethodNotFound, "%s is a method of A2A %s, but the A2A-Version is %s", req.Method, version, Quote(string(req.Version)))
			}
			req.Op, req.Version = Op(op), version
			return nil
		}
	}
	if reserved(req.Method) {
		return UnknownMethod(req.Method)
	}
	return nil
}

// UnknownMethod is the answer to a method that is not served.
func UnknownMethod(method string) *Error {
	return Errorf(MethodNotFound, "Method not found: %s", Quote(method))
}

func (req *Request) envelope(dst []byte, version Version) *writer {
	w := &writer{append(dst, `{"jsonrpc":"2.0"`...), version}
	if req.RPCID == nil {
		w.key("id").text("null")
	}
	w.raw("id", req.RPCID)
	return w
}

// AppendResult appends the answer to req, or one event of it, in req's version
// and binding.
func (req *Request) AppendResult(dst []byte, result Result) []byte {
	w := &writer{dst, req.Version}
	if req.Binding == JSONRPC {
		w = req.envelope(dst, req.Version).key("result")
	}
	if event, ok := result.(Event); ok && (req.Op.Sends() || req.Op.Streams()) {
		w.event(event)
	} else {
		result.encode(w)
	}
	if req.Binding == JSONRPC {
		w.close()
	}
	return w.buf
}

// AppendError appends a failure of req, and returns its HTTP status too.
func (req *Request) AppendError(dst []byte, err *Error) ([]byte, int) {
	w := &writer{append(dst, '{'), V1}
	if req.Binding == JSONRPC {
		w = req.envelope(dst, req.Version)
	}
	err.encode(w.key("error"), req.Binding)
	w.close()
	return w.buf, err.httpStatus(req.Binding)
}

// AppendRPC appends req as a JSON-RPC request to a server of the given version,
// every member in its canonical spelling.
func (req *Request) AppendRPC(dst []byte, version Version, tenant string) []byte {
	w := &writer{append(dst, `{"jsonrpc":"2.0","id":1`...), version}
	if req.Op == Other {
		w.string("method", req.Method)
		w.raw("params", req.Params)
	} else {
		w.string("method", req.Op.Method(version))
		req.encodeParams(w.key("params"), tenant)
	}
	w.close()
	return w.buf
}

// ParseAnswer reads a server's JSON-RPC response to op, or one event of it. The
// result refers to body. The server's own refusal is returned as refusal, and
// err says that body is not an answer at all.
func ParseAnswer(body []byte, op Op, version Version) (result Result, refusal *Error, err error) {
	if tooDeep, tooWide := outgrows(body, MaxItems); tooDeep || tooWide {
		return nil, nil, Errorf(InvalidAgentResponse, "the response has more than %d members in an object, or levels of nesting", MaxItems)
	}
	r := newReader(body, "")
	defer r.release()
	for name := range r.object(responseShape, nil) {
		switch name {
		case "result":
			result = r.result(op, version)
		case "error":
			refusal = r.refusal()
		default:
			r.value()
		}
	}
	switch failure := r.end(); {
	case failure != nil:
		return nil, nil, failure
	case refusal != nil:
		return nil, refusal, nil
	case op == DeletePushConfig: // Servers answer null, {} or nothing.
		return Deleted{}, nil, nil
	case result == nil:
		return nil, nil, Errorf(InvalidAgentResponse, "the response has neither a result nor an error")
	}
	return result, nil, nil
}

func (r *reader) result(op Op, version Version) Result {
	if r.dec.PeekKind() == 'n' && op != Other && op != ListPushConfigs {
		r.token()
		return nil
	}
	switch op {
	case SendMessage, SendStreamingMessage, SubscribeToTask:
		if version == V1 {
			return r.event()
		}
		// The kind says how to read the rest, and may come last, so look ahead for it.
		kind, _ := String(Member(bytes.TrimLeft(r.dec.UnreadBuffer(), ": \t\r\n"), "kind"))
		return r.eventOf(kind)
	case GetTask, CancelTask:
		return r.task()
	case CreatePushConfig, GetPushConfig:
		return r.pushConfig()
	case ListPushConfigs:
		return r.pushConfigList()
	default:
		return Raw(r.value())
	}
}

func (r *reader) pushConfigList() *PushConfigList {
	l := new(PushConfigList)
	switch r.dec.PeekKind() {
	case 'n':
		r.token()
	case '[':
		l.Configs = list(r, math.MaxInt, r.pushConfig)
	default:
		for name := range r.object(pushListShape, nil) {
			if name == "configs" {
				l.Configs = list(r, math.MaxInt, r.pushConfig)
			} else {
				l.NextPageToken = r.string()
			}
		}
	}
	return l
}

func (r *reader) refusal() *Error {
	e := new(Error)
	for name := range r.object(errorShape, nil) {
		switch name {
		case "code":
			e.Code = Code(r.int(math.MinInt32, math.MaxInt32))
		case "message":
			e.Message = r.string()
		case "data":
			e.readDetails(r.value())
		}
	}
	return e
}

// readDetails keeps what both versions can say: a reason, and text metadata. It
// ignores the details that the reader has no room for.
func (e *Error) readDetails(data jsontext.Value) {
	metadata := data
	if data.Kind() == '[' {
		r := newReader(data, "")
		defer r.release()
		for _, detail := range list(r, math.MaxInt, r.value) {
			if Member(detail, "reason") != nil {
				data, metadata = detail, Member(detail, "metadata")
			}
		}
	}
	e.Reason, _ = String(Member(data, "reason"))
	for name, value := range Members(metadata) {
		if text, ok := String(value); ok && name != "reason" {
			if e.Metadata == nil {
				e.Metadata = map[string]string{}
			}
			e.Metadata[name] = text
		}
	}
}
