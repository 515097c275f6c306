package promises

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	record = flag.Bool("record", false, "rewrite each library's api.txt")
	exact  = flag.Bool("exact", false, "also fail on what api.txt lacks")
)

// TestAPI fails if a line of an api.txt no longer holds. Each line is one thing that
// a user's code may rely on, so compatible changes only add lines.
func TestAPI(t *testing.T) {
	for _, library := range libraries {
		paths := public(t, library)
		packages := compiled(t, paths)
		var now []string
		for _, path := range paths {
			now = append(now, describe(must(packages.Import(path)))...)
		}
		file := checkout + library + "/api.txt"
		if *record {
			if err := os.WriteFile(file, []byte(strings.Join(now, "\n")+"\n"), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		recorded := strings.FieldsFunc(string(must(os.ReadFile(file))), func(r rune) bool { return r == '\n' })
		for _, line := range missing(recorded, now) {
			t.Errorf("gone or changed, which breaks users: %s", line)
		}
		report := t.Logf
		if *exact {
			report = t.Errorf
		}
		for _, line := range missing(now, recorded) {
			report("not yet recorded by make api: %s", line)
		}
	}
}

func missing(lines, from []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(from, line) })
}

// A description lists what one package promises.
type description struct {
	pkg   *types.Package
	lines []string
}

func describe(pkg *types.Package) []string {
	d := description{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			d.object(object)
		}
	}
	slices.Sort(d.lines)
	return d.lines
}

func (d *description) add(name, format string, args ...any) {
	d.lines = append(d.lines, strings.TrimPrefix(d.pkg.Path(), prefix)+"."+name+" "+fmt.Sprintf(format, args...))
}

func (d *description) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		if strings.HasPrefix(o.Name(), "Max") && o.Type() == types.Typ[types.UntypedInt] {
			d.add(o.Name(), "const, a limit that may rise")
		} else {
			d.add(o.Name(), "const %s = %s", d.text(o.Type()), o.Val().ExactString())
		}
	case *types.Var:
		d.add(o.Name(), "var %s", d.text(o.Type()))
	case *types.Func:
		d.add(o.Name(), "%s", d.text(o.Type()))
	case *types.TypeName:
		d.declaration(o.Name(), types.Unalias(o.Type()))
	}
}

// declaration sees through an alias, since users reach all that an internal type exports.
func (d *description) declaration(name string, t types.Type) {
	kind := "type"
	if named, ok := t.(*types.Named); ok {
		kind += d.parameters(named.TypeParams())
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		d.add(name, "%s struct", kind)
		if types.Comparable(t) && !isHeldByPointer(t) {
			d.add(name, "is comparable")
		}
		for field := range u.Fields() {
			if field.Exported() {
				d.add(name+"."+field.Name(), "field %s", d.text(field.Type()))
			}
		}
	case *types.Interface:
		// One that users can implement may not even gain a method, so it is one line.
		if slices.ContainsFunc(slices.Collect(u.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			d.add(name, "%s sealed interface", kind)
		} else {
			d.add(name, "%s %s", kind, d.text(u))
		}
	default:
		d.add(name, "%s %s", kind, d.text(u))
	}
	ofValue := types.NewMethodSet(t)
	for method := range ofValue.Methods() {
		if m := method.Obj(); m.Exported() {
			d.add(name+"."+m.Name(), "method %s", d.text(m.Type()))
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m := method.Obj(); m.Exported() && ofValue.Lookup(m.Pkg(), m.Name()) == nil {
			d.add(name+"."+m.Name(), "pointer method %s", d.text(m.Type()))
		}
	}
}

// isHeldByPointer reports whether t's methods are all on its pointer, as an opaque object's are.
func isHeldByPointer(t types.Type) bool {
	return types.NewMethodSet(t).Len() == 0 && types.NewMethodSet(types.NewPointer(t)).Len() > 0
}

func (d *description) parameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var each []string
	for p := range list.TypeParams() {
		each = append(each, p.Obj().Name()+" "+d.text(p.Constraint()))
	}
	return "[" + strings.Join(each, ", ") + "]"
}

// private matches the name of an unexported type, which is free to change.
var private = regexp.MustCompile(`\w+\.[a-z]\w*`)

// text spells a type, and a signature without the names of its parameters.
func (d *description) text(t types.Type) string {
	s, ok := t.(*types.Signature)
	if !ok {
		return private.ReplaceAllString(types.TypeString(t, (*types.Package).Name), "private")
	}
	list := func(tuple *types.Tuple, variadic bool) string {
		var each []string
		for v := range tuple.Variables() {
			each = append(each, d.text(v.Type()))
		}
		if variadic {
			each[len(each)-1] = "..." + strings.TrimPrefix(each[len(each)-1], "[]")
		}
		return "(" + strings.Join(each, ", ") + ")"
	}
	return strings.TrimSuffix("func"+d.parameters(s.TypeParams())+list(s.Params(), s.Variadic())+" "+list(s.Results(), false), " ()")
}
