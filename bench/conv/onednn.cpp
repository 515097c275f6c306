//go:build onednn

#include "onednn.h"

#include <omp.h>

#include <chrono>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>

using namespace dnnl;
using tag = memory::format_tag;

struct Peer {
  engine cpu{engine::kind::cpu, 0};
  stream queue{cpu};
  primitive convolution;
  std::unordered_map<int, memory> args;
  memory result;
  memory::desc plain_result;
  std::string name;

  // Adds an argument in oneDNN's own layout. The last one added is the result.
  void add(const primitive_desc& plan, int arg, const memory::desc& plain, float* data) {
    memory given(plain, cpu, data);
    args[arg] = result = memory(plan.query_md(query::exec_arg_md, arg), cpu);
    plain_result = plain;
    reorder(given, result).execute(queue, given, result);
    queue.wait();
  }

  void use(const primitive_desc& plan) {
    convolution = primitive(plan);
    name = plan.impl_info_str();
    args[DNNL_ARG_SCRATCHPAD] = memory(plan.scratchpad_desc(), cpu);
  }
};

static void plan(Peer& p, PeerShape s, float* x_data, float* w_data, float* y_data) {
  const auto f32 = memory::data_type::f32;
  const memory::desc x({s.batch, s.in, s.size, s.size}, f32, tag::nhwc), y({s.batch, s.out, s.positions, s.positions}, f32, tag::nhwc);
  const memory::desc w = s.groups == 1 ? memory::desc({s.out, s.in, s.taps, s.taps}, f32, tag::ohwi)
                                       : memory::desc({s.groups, s.out / s.groups, s.in / s.groups, s.taps, s.taps}, f32, tag::gohwi);
  const auto any = [&](const memory::desc& d) { return memory::desc(d.get_dims(), f32, tag::any); };
  const memory::dims stride{s.stride, s.stride}, pad{s.taps / 2, s.taps / 2};
  const auto fastest = algorithm::convolution_auto;
  primitive_attr attributes;
  attributes.set_scratchpad_mode(scratchpad_mode::user);

  const auto kind = s.direction == 0 ? prop_kind::forward_inference : prop_kind::forward_training;
  const convolution_forward::primitive_desc forward(p.cpu, kind, fastest, any(x), any(w), any(y), stride, pad, pad, attributes);
  if (s.direction == 0) {
    p.use(forward);
    p.add(forward, DNNL_ARG_SRC, x, x_data);
    p.add(forward, DNNL_ARG_WEIGHTS, w, w_data);
    p.add(forward, DNNL_ARG_DST, y, y_data);
  } else if (s.direction == 1) {
    const convolution_backward_data::primitive_desc data(p.cpu, fastest, any(x), any(w), any(y), stride, pad, pad, forward, attributes);
    p.use(data);
    p.add(data, DNNL_ARG_DIFF_DST, y, y_data);
    p.add(data, DNNL_ARG_WEIGHTS, w, w_data);
    p.add(data, DNNL_ARG_DIFF_SRC, x, x_data);
  } else {
    const convolution_backward_weights::primitive_desc weights(p.cpu, fastest, any(x), any(w), any(y), stride, pad, pad, forward, attributes);
    p.use(weights);
    p.add(weights, DNNL_ARG_SRC, x, x_data);
    p.add(weights, DNNL_ARG_DIFF_DST, y, y_data);
    p.add(weights, DNNL_ARG_DIFF_WEIGHTS, w, w_data);
  }
}

Peer* peer_open(PeerShape shape, float* x, float* w, float* y) {
  omp_set_num_threads(shape.threads);
  try {
    auto peer = std::make_unique<Peer>();
    plan(*peer, shape, x, w, y);
    return peer.release();
  } catch (const error&) {
    return nullptr;
  }
}

double peer_time(Peer* p, int runs) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < runs; i++) p->convolution.execute(p->queue, p->args);
  p->queue.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
}

void peer_close(Peer* p, float* out) {
  memory plain(p->plain_result, p->cpu, out);
  reorder(p->result, plain).execute(p->queue, p->result, plain);
  p->queue.wait();
  delete p;
}

const char* peer_name(Peer* p) { return p->name.c_str(); }
