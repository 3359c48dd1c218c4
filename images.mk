# The functions' OCI images. docs/images.md describes the variables.

DOCKERFILE := Dockerfiles/function.Dockerfile
STAND_IN := localhost/krmfn-stand-in
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
function_folder = functions/krmfn_functions/$(subst -,_,$(1))
default_of = $(shell sed -n 's/^ARG $(1)=//p' $(DOCKERFILE))

REGISTRY ?= localhost/krmfn
TAG ?= v$(VERSION)
BASE ?= $(call default_of,BASE)
HELM_IMAGE ?= $(if $(findstring $(STAND_IN),$(BASE)),$(STAND_IN)-helm,$(call default_of,HELM_IMAGE))
MAMBA_IMAGE ?= $(if $(findstring $(STAND_IN),$(BASE)),$(STAND_IN)-mamba,$(call default_of,MAMBA_IMAGE))
FUNCTIONS ?= $(subst _,-,$(sort $(patsubst $(call function_folder,%)/function.py,%,\
  $(wildcard $(call function_folder,*)/function.py))))
# `make hosts` leaves a podman in .tools that also works inside another container.
ENGINE ?= $(shell PATH="$(CURDIR)/.tools/bin:$$PATH"; command -v podman || echo docker)
REVISION ?= $(shell git rev-parse HEAD 2> /dev/null)

comma := ,
image = $(REGISTRY)/$(1):$(TAG)
platforms = $(subst $() ,$(comma),$(addprefix linux/,$(subst linux/,,$(subst $(comma), ,$(PLATFORMS)))))
stage = $(if $(shell grep -x 'FROM .* AS $(1)' $(DOCKERFILE)),$(1),function)
summary = $(if $(filter krmfn,$(1)),The krmfn commands with the programs that they run.,$\
  $(shell sed -n 's/^description: //p' $(call function_folder,$(1))/metadata.yaml))
label = $(if $(2),--label 'org.opencontainers.image.$(1)=$(subst ','\'',$(2))')
labels = $(call label,title,$(1)) $(call label,description,$(call summary,$(1))) \
  $(call label,version,$(VERSION)) $(call label,revision,$(REVISION)) \
  $(call label,source,$(SOURCE)) $(call label,base.name,$(BASE))
# podman keeps several platforms in a manifest list, which has commands of its own.
as_manifest = $(and $(PLATFORMS),$(findstring podman,$(notdir $(ENGINE))))

.PHONY: images push image-names image-sizes test-base pull-bases stand-in-tools
# The images share layers through the build cache, which parallel builds would not yet find.
.NOTPARALLEL:

images: $(addprefix image/,$(FUNCTIONS)) ## Build REGISTRY/NAME:TAG for every function

push: $(addprefix push/,$(FUNCTIONS)) ## Push the images that `make images` built

image-names: ## Print the images' names
	@printf '%s\n' $(foreach name,$(FUNCTIONS),$(call image,$(name)))

image-sizes: ## Print what each built image adds to its base, unpacked
	@size() { $(ENGINE) image inspect --format '{{.Size}}' "$$1"; }; base=$$(size $(BASE)) && \
	for image in $(foreach name,$(FUNCTIONS),$(call image,$(name))); do \
	  whole=$$(size $$image) && echo "$$(((whole - base + 500000) / 1000000)) MB $$image" || exit; \
	done

test-base: stand-in-tools ## Build a stand-in for BASE without a registry, and print its name
	@PATH="$(CURDIR)/.tools/bin:$$PATH" sh scripts/stand-in-base.sh $(ENGINE) $(STAND_IN)

stand-in-tools: $(SETUP)
	@mkdir -p .tools/bin
	@[ -x .tools/bin/podman ] || TOOLS="$(CURDIR)/.tools" sh -eu scripts/hosts/containers.sh >&2
	@[ -x .tools/bin/helm ] || command -v helm > /dev/null || \
	  TOOLS="$(CURDIR)/.tools" sh -eu scripts/hosts/kubernetes.sh >&2

pull-bases: ## Pull the base images; the tests then use them instead of stand-ins
	$(ENGINE) pull $(BASE)
	$(ENGINE) pull $(HELM_IMAGE)
	$(ENGINE) pull $(MAMBA_IMAGE)

test: export KRMFN_TEST_BASE = $(BASE)

# Building into an existing list would add to it, so whatever has the name loses it first.
image/%:
	$(if $(as_manifest),@$(ENGINE) manifest rm $(call image,$*) > /dev/null 2>&1 || \
	  $(ENGINE) untag $(call image,$*) $(call image,$*) 2> /dev/null || true)
	$(ENGINE) build --file $(DOCKERFILE) --target $(call stage,$*) \
	  --build-arg FUNCTION=$* --build-arg BASE=$(BASE) --build-arg HELM_IMAGE=$(HELM_IMAGE) \
	  --build-arg MAMBA_IMAGE=$(MAMBA_IMAGE) \
	  $(call labels,$*) --build-arg LABELS=$$(echo $(call labels,$*) | cksum | tr ' ' -) \
	  $(if $(PLATFORMS),--platform $(platforms)) $(BUILD_FLAGS) \
	  $(if $(as_manifest),--manifest,--tag) $(call image,$*) .

push/%:
	$(ENGINE) $(if $(as_manifest),manifest push --all $(PUSH_FLAGS) $(call image,$*) \
	  docker://$(call image,$*),push $(PUSH_FLAGS) $(call image,$*))
