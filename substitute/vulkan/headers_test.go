//go:build cheaders

package vulkan

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// These tests need gcc, which finds Vulkan's headers through CPATH.

var structs = []any{
	AllocationCallbacks{}, ApplicationInfo{}, AttachmentDescription{}, AttachmentReference{}, BufferCreateInfo{},
	ClearValue{}, CommandBufferAllocateInfo{}, CommandBufferBeginInfo{}, CommandPoolCreateInfo{},
	ComponentMapping{}, CopyDescriptorSet{}, DescriptorImageInfo{}, DescriptorPoolCreateInfo{},
	DescriptorPoolSize{}, DescriptorSetAllocateInfo{}, DescriptorSetLayoutBinding{},
	DescriptorSetLayoutCreateInfo{}, DeviceCreateInfo{}, DeviceQueueCreateInfo{}, Extent2D{}, Extent3D{},
	FenceCreateInfo{}, FramebufferCreateInfo{}, GraphicsPipelineCreateInfo{}, ImageCreateInfo{},
	ImageSubresourceRange{}, ImageViewCreateInfo{}, InstanceCreateInfo{}, MemoryAllocateInfo{}, MemoryHeap{},
	MemoryRequirements{}, MemoryType{}, Offset2D{}, PhysicalDeviceFeatures{}, PhysicalDeviceMemoryProperties{},
	PipelineColorBlendAttachmentState{}, PipelineColorBlendStateCreateInfo{}, PipelineDynamicStateCreateInfo{},
	PipelineInputAssemblyStateCreateInfo{}, PipelineLayoutCreateInfo{}, PipelineMultisampleStateCreateInfo{},
	PipelineRasterizationStateCreateInfo{}, PipelineShaderStageCreateInfo{}, PipelineVertexInputStateCreateInfo{},
	PipelineViewportStateCreateInfo{}, PresentInfo{}, PushConstantRange{}, QueueFamilyProperties{}, Rect2D{},
	RenderPassBeginInfo{}, RenderPassCreateInfo{}, SamplerCreateInfo{}, SemaphoreCreateInfo{},
	ShaderModuleCreateInfo{}, SubpassDescription{}, SurfaceCapabilities{}, SurfaceFormat{}, SwapchainCreateInfo{},
	VertexInputAttributeDescription{}, VertexInputBindingDescription{}, Viewport{}, WriteDescriptorSet{},
}

// compile returns gcc's output for source, which follows Vulkan's header.
func compile(t *testing.T, source string, flags ...string) string {
	t.Helper()
	gcc := exec.CommandContext(t.Context(), "gcc", append(flags, "-xc", "-")...)
	gcc.Stdin = strings.NewReader("#include <stddef.h>\n#include <vulkan/vulkan_core.h>\n" + source)
	output, err := gcc.CombinedOutput()
	if err != nil {
		t.Fatalf("gcc: %v\n%s", err, output)
	}
	return string(output)
}

// checkFacts fails the test unless the C compiler finds every expression true.
func checkFacts(t *testing.T, facts []string) {
	t.Helper()
	if len(facts) == 0 {
		t.Fatal("there is nothing to check")
	}
	var source strings.Builder
	for _, fact := range facts {
		fmt.Fprintf(&source, "_Static_assert(%s, %q);\n", fact, fact)
	}
	compile(t, source.String(), "-fsyntax-only")
}

// cNames returns a function that finds the header's name, among those with a prefix, for a Go name.
func cNames(t *testing.T, prefix string) func(goName string) string {
	names := map[string]string{}
	header := compile(t, "", "-E", "-dD")
	for _, name := range regexp.MustCompile(`\b`+prefix+`\w+`).FindAllString(header, -1) {
		names[strings.ToLower(strings.ReplaceAll(name[len(prefix):], "_", ""))] = name
	}
	return func(goName string) string {
		for _, suffix := range []string{"", "khr"} {
			if name, ok := names[strings.ToLower(goName)+suffix]; ok {
				return name
			}
		}
		t.Fatalf("the header has no name for %s", goName)
		return ""
	}
}

// nodes returns the syntax nodes of type N in a file of this package.
func nodes[N ast.Node](t *testing.T, path string) []N {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var found []N
	for node := range ast.Preorder(file) {
		if wanted, ok := node.(N); ok {
			found = append(found, wanted)
		}
	}
	return found
}

func TestStructsMatchC(t *testing.T) {
	cName := cNames(t, "Vk")
	var facts, checked []string
	for _, value := range structs {
		goType := reflect.TypeOf(value)
		name, l := cName(goType.Name()), layoutOf(goType)
		checked = append(checked, goType.Name())
		facts = append(facts, fmt.Sprintf("sizeof(%s) == %d", name, l.size))
		if l.plain && goType.Size() != l.size {
			t.Errorf("%s is passed in place, but has %d bytes in Go and %d in C", name, goType.Size(), l.size)
		}
		for i, offset := range l.offsets {
			field := goType.Field(i)
			if !field.IsExported() {
				continue
			}
			member := strings.ToLower(field.Name[:1]) + field.Name[1:]
			facts = append(facts,
				fmt.Sprintf("offsetof(%s, %s) == %d", name, member, offset),
				fmt.Sprintf("sizeof(((%s *)0)->%s) == %d", name, member, layoutOf(field.Type).size))
		}
	}
	for _, spec := range nodes[*ast.TypeSpec](t, "structs.go") {
		if !slices.Contains(checked, spec.Name.Name) {
			t.Errorf("add %s to this test's list of structs", spec.Name)
		}
	}
	checkFacts(t, facts)
}

func TestConstantsMatchC(t *testing.T) {
	cName := cNames(t, "VK_")
	facts := []string{fmt.Sprintf("VK_MAKE_VERSION(1, 2, 3) == %d", MakeVersion(1, 2, 3))}
	for _, spec := range nodes[*ast.ValueSpec](t, "constants.go") {
		name, value := spec.Names[0].Name, types.ExprString(spec.Values[0])
		if bits, ok := strings.CutPrefix(name, "MaxUint"); ok {
			facts = append(facts, fmt.Sprintf("UINT%s_MAX == %s", bits, value))
		} else {
			facts = append(facts, fmt.Sprintf("%s == %s", cName(name), value))
		}
	}
	checkFacts(t, facts)
}

// Arguments reach C with no types, so nothing else would notice two that had changed places.
func TestCommandsMatchC(t *testing.T) {
	header, cName := compile(t, "", "-E"), cNames(t, "vk")
	for _, function := range nodes[*ast.FuncDecl](t, "commands.go") {
		name := cName(function.Name.Name)
		if name != "vkCreateInstance" && !slices.Contains(instanceCommands, name) {
			t.Errorf("instanceCommands lacks %s", name)
		}
		prototype := regexp.MustCompile(`(\w+)\s+` + name + `\(([^)]*)\)`).FindStringSubmatch(header)
		if (prototype[1] == "VkResult") != (function.Type.Results != nil) {
			t.Errorf("%s returns %s in C", name, prototype[1])
		}
		cParams, goParams := strings.Split(prototype[2], ","), function.Type.Params.List
		if len(cParams) != len(goParams) {
			t.Fatalf("%s has %d parameters in C and %d in Go", name, len(cParams), len(goParams))
		}
		passed := []string{strconv.Quote(name)}
		for i, param := range goParams {
			passed = append(passed, param.Names[0].Name)
			if goType := types.ExprString(param.Type); !sameType(cParams[i], goType) {
				t.Errorf("%s takes %s in C and %s in Go", name, strings.TrimSpace(cParams[i]), goType)
			}
		}
		want := "call(" + strings.Join(passed, ", ") + ")"
		for node := range ast.Preorder(function.Body) {
			if got, ok := node.(*ast.CallExpr); ok && types.ExprString(got) != want {
				t.Errorf("%s runs %s, want %s", function.Name, types.ExprString(got), want)
			}
		}
	}
}

// sameType reports whether a parameter's declaration in C, such as "const VkFence* pFences", has a Go type.
func sameType(cParam, goType string) bool {
	cType := strings.Fields(strings.ReplaceAll(cParam, "const ", ""))[0]
	base, isPointer := strings.CutSuffix(cType, "*")
	base = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(base, "Vk"), "KHR"), "_t")
	switch {
	case base == "void":
		return goType == "unsafe.Pointer"
	case isPointer:
		return goType == "*"+base || goType == "[]"+base
	default:
		return goType == base
	}
}
